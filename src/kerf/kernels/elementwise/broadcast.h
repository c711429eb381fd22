// Arithmetic between a batch of maps and something smaller, which is repeated to fit.
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// y = x + addend, which is f32 and like x's last axes: a bias, or a map that every image shares. y may be x.
void add_repeated(const Tensor& x, const Tensor& addend, const Tensor& y);

/// Overwrites f32 [1, H, W, C] with the sum of a batch's images.
void sum_over_batch(const Tensor& x, const Tensor& sum);

/// Writes or adds x * factors, which are [N, 1, 1, C] and of x's type. With dy for x, it gives x's gradient.
void scale_channels(const Tensor& x, const Tensor& factors, const GradSink& y);
void scale_channels_factor_gradient(const Tensor& x, const Tensor& dy, const GradSink& dfactors);

}  // namespace kerf::kernels
