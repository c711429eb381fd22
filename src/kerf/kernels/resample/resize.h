#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// As in PyTorch, where `bilinear_corners` is align_corners=True. None of them smooths when it shrinks.
enum class Interpolation { nearest, bilinear, bilinear_corners };

namespace kernels {

/// Resizes x to y's height and width. It fills y's channels from `first_channel` on, so a concatenation costs no pass.
void resize(const Tensor& x, Interpolation interpolation, const Tensor& y, int first_channel = 0);
void resize_backward(const Tensor& dy, Interpolation interpolation, const GradSink& dx, int first_channel = 0);

}  // namespace kernels
}  // namespace kerf
