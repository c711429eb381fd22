#pragma once

#include <array>

#include "kerf/kernels/resample/resize.h"

namespace kerf::kernels {

/// Resizes the four levels of a pyramid, which have y's channels, to y's height and width, and stores only their sum.
void resize_sum(const std::array<Tensor, 4>& levels, Interpolation interpolation, const Tensor& y);

}  // namespace kerf::kernels
