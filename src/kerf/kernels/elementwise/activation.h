#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// Other kernels can apply the first three in passing. GELU is the exact one, with erf.
enum class Activation { none, relu, silu, gelu, hardswish, sigmoid };

namespace kernels {

void apply_activation(Activation activation, const Tensor& x, const Tensor& y);
void activation_backward(Activation activation, const Tensor& x, const Tensor& dy, const GradSink& dx);

}  // namespace kernels
}  // namespace kerf
