#pragma once

#include "kerf/kernels/conv/conv.h"

namespace kerf::kernels {

/// Calls `run`. On a CPU that cannot multiply bf16, such operands are widened for it, and the result is rounded once.
void widen_if_needed(const ConvProblem& problem, const ConvTensors& tensors,
                     const std::function<void(const ConvProblem&, const ConvTensors&)>& run);

}  // namespace kerf::kernels
