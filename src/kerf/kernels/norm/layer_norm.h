// LayerNorm over each pixel's channels, none of which may be padding:
//
//   y = (x - mean) / sqrt(variance + epsilon) * gamma + beta
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

struct LayerNormArgs {
  Tensor x;      ///< [..., channels]
  Tensor gamma;  ///< f32 [channels], as is beta
  Tensor beta;
  float epsilon = 1e-5f;
};

/// What the backward pass needs.
struct LayerNormSaved {
  Tensor x;
  Tensor gamma;
  Tensor statistics;  ///< f32 [pixels, 2]: the mean and 1 / deviation
};

struct LayerNormSinks {
  GradSink x;
  GradSink gamma;
  GradSink beta;
};

LayerNormSaved layer_norm(const LayerNormArgs& args, const Tensor& y);
void layer_norm_backward(const LayerNormSaved& saved, const Tensor& dy, const LayerNormSinks& sinks);

}  // namespace kerf::kernels
