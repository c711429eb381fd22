#pragma once

#include "kerf/kernels/conv/conv.h"

namespace kerf::kernels {

/// Runs a pass that takes f32 alone. Operands of bf16 are widened for it, and the result is rounded once.
void run_widened(const ConvProblem& problem, const ConvTensors& tensors,
                 const std::function<void(const ConvProblem&, const ConvTensors&)>& run);

}  // namespace kerf::kernels
