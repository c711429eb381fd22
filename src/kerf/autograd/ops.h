// The differentiable operations of a convolutional network. Feature maps are NHWC, with channels in multiples of 8.
#pragma once

#include <vector>

#include "kerf/autograd/var.h"
#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/kernels/norm/batch_norm.h"
#include "kerf/kernels/resample/max_pool.h"
#include "kerf/kernels/resample/resize.h"

namespace kerf {

/// a + factor * b, of one shape.
Var add(const Var& a, const Var& b, float factor = 1);

struct ConvOptions {
  int stride = 1;
  int pad = 0;
  int dilation = 1;
  int extra_pad = 0;        ///< below and on the right, on top of `pad`
  int filled_channels = 0;  ///< see ConvShape

  /// The convolution of an input with weights [filters, tap y, tap x, channels].
  kernels::ConvShape shape(Nhwc input, Nhwc weights) const;
  /// That with weights [1, tap y, tap x, channels], which filter each channel by itself.
  kernels::ConvShape depthwise_shape(Nhwc input, Nhwc weights) const;
};

/// `weights` have x's type and an f32 gradient. `bias` is f32, and optional. For `moments` see ConvTensors.
Var conv2d(const Var& x, const Var& weights, const Var& bias, const ConvOptions& options, Tensor* moments = nullptr);

struct BatchNormInputs {
  Var x;
  Var gamma;
  Var beta;
  Var residual;  ///< optional
};

/// `args` gives all but the tensors that `inputs` holds.
Var batch_norm(const BatchNormInputs& inputs, kernels::BatchNormArgs args);

Var max_pool(const Var& x, PoolWindow window);

struct ResizeOptions {
  MapSize size;
  Interpolation interpolation;
};

/// Resizes each map to `size`, and joins their channels in order.
Var resize_concat(const std::vector<Var>& maps, MapSize size, Interpolation interpolation);
Var resize(const Var& x, MapSize size, Interpolation interpolation);

/// A resize that has not been done yet. On a GPU the loss does it as it reads, and never stores logits at full size.
struct PendingResize {
  Var map;
  MapSize size;
  Interpolation interpolation = Interpolation::bilinear;

  PendingResize() = default;
  PendingResize(Var source, MapSize to, Interpolation by) : map(std::move(source)), size(to), interpolation(by) {}
  /// Of a map that has its size already.
  PendingResize(const Var& source) : map(source), size(source.size()) {}
  PendingResize(const Tensor& source) : PendingResize(Var(source)) {}

  explicit operator bool() const { return static_cast<bool>(map); }
  Var resized() const;
};

/// An f32 scalar: see kernels/loss/loss.h.
Var segmentation_loss(const PendingResize& logits, const Tensor& labels, const LossOptions& options);

}  // namespace kerf
