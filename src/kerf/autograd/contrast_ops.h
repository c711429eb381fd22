// The differentiable operations on embeddings, which are [N, 1, 1, D].
#pragma once

#include "kerf/autograd/var.h"
#include "kerf/kernels/loss/contrast.h"

namespace kerf {

/// Each row at unit length, in f32.
Var normalize_rows(const Var& x);

/// An f32 scalar: see kernels/loss/contrast.h. The queries may be the candidates too.
Var contrastive_loss(const Var& queries, const Var& candidates, const ContrastOptions& options);

}  // namespace kerf
