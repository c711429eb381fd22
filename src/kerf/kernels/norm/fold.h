// With its running statistics, BatchNorm only scales and shifts each channel. So a convolution before it can do both:
// the scale goes into its weights, and the shift becomes its bias.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// All f32 [channels].
struct FoldedNorm {
  Tensor gamma;
  Tensor beta;
  Tensor mean;
  Tensor variance;
  float epsilon = 0;
};

/// f32 [channels]. `bias` is the convolution's own, and optional.
Tensor folded_bias(const FoldedNorm& norm, const Tensor& bias);

/// From f32 [filters, tap y, tap x, channels], so that a result in bf16 is rounded only once.
Tensor folded_filters(const FoldedNorm& norm, const Tensor& weights, DType dtype);
/// From and to f32 [tap y, tap x, channels].
Tensor folded_depthwise_filters(const FoldedNorm& norm, const Tensor& weights);

}  // namespace kerf::kernels
