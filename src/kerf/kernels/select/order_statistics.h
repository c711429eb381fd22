#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// f32 like `places`, which are i32: what would stand at each place, from 0, if the f32 `values` were sorted. Negative
/// values are left out, and a place past the last gives the last.
Tensor order_statistics(const Tensor& values, const Tensor& places);

}  // namespace kerf::kernels
