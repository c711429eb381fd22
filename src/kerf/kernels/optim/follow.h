#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

struct Follow {
  Tensor average;       ///< f32, a multiple of 8 long
  Tensor bf16_average;  ///< optional: also gets the new values
  Tensor leader;        ///< f32, at least as long
  Tensor momentum;      ///< f32 [1], on the device so that a captured step sees each new value
};

/// average = momentum * average + (1 - momentum) * leader
void follow(const Follow& args);

}  // namespace kerf::kernels
