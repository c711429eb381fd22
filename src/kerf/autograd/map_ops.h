// Differentiable operations on feature maps that have no weights.
#pragma once

#include <array>

#include "kerf/autograd/var.h"
#include "kerf/kernels/elementwise/activation.h"
#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/kernels/resample/place.h"
#include "kerf/kernels/resample/resize.h"

namespace kerf {

Var activate(const Var& x, Activation activation);

/// residual + x with parts dropped and the rest scaled up. `residual` is optional.
Var dropout(const Var& x, const DropMask& mask, const Var& residual = {});

/// x * factors, which are [N, 1, 1, channels].
Var scale_channels(const Var& x, const Var& factors);

/// The mean of each of bins x bins parts of a map: see kernels/resample/average_pool.h.
Var average_pool(const Var& x, int bins);

/// Resizes the levels of a pyramid to `size`, and adds them. They have the same channels.
Var resize_sum(const std::array<Var, 4>& levels, Size size, Interpolation interpolation);

struct Frame {
  MapSize size;
  int channels = 0;
  Placement placement;
};

/// x, placed in a frame of zeros.
Var place(const Var& x, const Frame& frame);

}  // namespace kerf
