#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// The last step of a weight gradient whose pixels were split among blocks: `sum` becomes the sum of the copies of it
/// that lie one after another in `partials`. The order is fixed, so two runs give the same bits.
/// Both are f32 on the GPU, 16-byte aligned, and `sum` has a multiple of 4 elements.
void add_partials(const Tensor& partials, const Tensor& sum);

/// Calls write(float* copies) to have `splits` copies of `sum` written, and adds them up. A lone one goes straight
/// there.
template <class Write>
void sum_splits(int splits, const Tensor& sum, Write write) {
  const Tensor partials = splits > 1 ? Tensor::empty({splits, sum.numel()}, DType::f32, sum.device()) : sum;
  write(partials.data<float>());
  if (splits > 1) add_partials(partials, sum);
}

}  // namespace kerf::kernels
