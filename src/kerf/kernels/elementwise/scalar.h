#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// Writes or adds a * b. All three are f32 [1].
void multiply_scalars(const Tensor& a, const Tensor& b, const GradSink& product);

}  // namespace kerf::kernels
