#pragma once

#include "kerf/kernels/elementwise/activation.h"

namespace kerf::kernels {

/// What a convolution does to its sums before it stores them: activation(sums + bias + residual). Each part is
/// optional. In bf16 an implementation may round once before it adds the residual.
struct ConvEpilogue {
  Tensor bias;                               ///< f32 [filters]
  Tensor residual;                           ///< like the result, and apart from it
  Activation activation = Activation::none;  ///< or ReLU or SiLU

  bool goes_beyond_bias() const { return residual || activation != Activation::none; }
};

/// The epilogue as a pass of its own, in place, after a library that lacks it.
void apply_epilogue(const ConvEpilogue& epilogue, const Tensor& y);

}  // namespace kerf::kernels
