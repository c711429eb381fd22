// LayerNorm over each pixel's channels, none of which may be padding:
//
//   y = (x - mean) / sqrt(variance + epsilon) * gamma + beta
//
// In a transformer x is usually a residual sum, which the same kernel can make first.
#pragma once

#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// trunk + what the mask keeps of branch
struct ResidualTerms {
  Tensor trunk;
  Tensor branch;
  DropMask mask;
};

struct LayerNormArgs {
  Tensor x;      ///< a map
  Tensor gamma;  ///< f32 [channels], as is beta
  Tensor beta;
  float epsilon = 1e-5f;
  ResidualTerms terms;  ///< optional: x is overwritten with their sum
};

/// What the backward pass needs.
struct LayerNormSaved {
  Tensor x;
  Tensor gamma;
  Tensor statistics;  ///< f32 [pixels, 2]: the mean and 1 / deviation
  DropMask mask;
};

struct LayerNormGradients {
  Tensor y;
  Tensor other_uses;  ///< optional: what x's other readers have passed back, which is passed on too
  GradSink x;         ///< or the trunk's, if x is a sum
  GradSink branch;
};

LayerNormSaved layer_norm(const LayerNormArgs& args, const Tensor& y);
void layer_norm_input_gradient(const LayerNormSaved& saved, const LayerNormGradients& gradients);
void layer_norm_parameter_gradients(const LayerNormSaved& saved, const Tensor& dy, const GradSink& dgamma,
                                    const GradSink& dbeta);

}  // namespace kerf::kernels
