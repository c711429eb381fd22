#pragma once

#include "kerf/autograd/tape.h"

namespace kerf {

/// Under a Timeline, ends the span of an operation that has just run, and makes its backward pass end one too.
Tape::Backward timed(std::string_view operation, const Tensor& result, std::span<const Var> inputs,
                     Tape::Backward backward);

}  // namespace kerf
