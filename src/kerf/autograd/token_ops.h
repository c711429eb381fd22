// The differentiable operations of a transformer. Every pixel of a map is a token.
#pragma once

#include "kerf/autograd/var.h"
#include "kerf/kernels/elementwise/dropout.h"

namespace kerf {

/// Over the channels, none of which may be padding. `gamma` and `beta` are f32.
Var layer_norm(const Var& x, const Var& gamma, const Var& beta, float epsilon);

/// A residual sum that has not been done yet: trunk + what the mask keeps of the optional branch.
struct PendingSum {
  Var trunk;
  Var branch;
  DropMask mask;

  Var summed() const;
};

struct SumAndNorm {
  Var sum;
  Var normalized;
};

/// The sum and its LayerNorm, in one kernel each way. No gradient passes unless `normalized` is used.
SumAndNorm sum_and_layer_norm(const PendingSum& terms, const Var& gamma, const Var& beta, float epsilon);

/// See kernels/attention/attention.h.
Var attention(const Var& q, const Var& kv, int heads);

/// Resizes a table of positions to x's size, and adds it to each image. `table` is f32 [1, rows, channels]: a square
/// grid, after any rows that are left over, such as a class token's.
Var add_positions(const Var& x, const Var& table);

}  // namespace kerf
