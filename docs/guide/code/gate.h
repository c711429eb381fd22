#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// y = x * sigmoid(g). All have one shape and type.
void gate(const Tensor& x, const Tensor& g, const Tensor& y);
void gate_backward(const Tensor& x, const Tensor& g, const Tensor& dy, const GradSink& dx, const GradSink& dg);

}  // namespace kerf::kernels
