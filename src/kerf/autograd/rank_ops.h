// Differentiable operations across ranks. For a process on its own, each gives its input as it is.
#pragma once

#include "kerf/autograd/var.h"

namespace kerf {

/// Every rank's f32 rows, in the order of the ranks. A row's gradient is the sum of those that the ranks find for it.
Var gather_rows(const Var& x);

/// The mean of the ranks' f32 losses. Each rank's backward pass goes through its own term.
Var mean_over_ranks(const Var& loss);

}  // namespace kerf
