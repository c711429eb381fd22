// Differentiable operations that only move a map's values: see kernels/resample/rearrange.h.
#pragma once

#include "kerf/autograd/var.h"

namespace kerf {

/// Doubles the height and the width. A quarter of the channels remain, padded to a multiple of 8.
Var pixel_shuffle(const Var& x);

/// Mirrors the map below and on the right, until its sides are multiples of `multiple`.
Var reflect_to_multiple(const Var& x, int multiple);

}  // namespace kerf
