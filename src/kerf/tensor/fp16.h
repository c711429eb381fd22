#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf {

/// The f32 values of IEEE half-precision numbers, whose bits are given as u16 on the CPU. Nothing is computed in half
/// precision, but weight files hold it.
Tensor widen_fp16(const Tensor& bits);

}  // namespace kerf
