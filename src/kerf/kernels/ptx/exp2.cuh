// This file also compiles for the host, so the emulator has no twin of it.
#pragma once

#include <cmath>

#include "kerf/base/portable.h"

namespace kerf::kernels {

/// 2^x in one instruction, to within two units in the last place. A result that would be subnormal may be zero.
KERF_HOST_DEVICE float fast_exp2(float x) {
#ifdef __CUDA_ARCH__
  float power;
  asm("ex2.approx.ftz.f32 %0, %1;" : "=f"(power) : "f"(x));
  return power;
#else
  return std::exp2(x);
#endif
}

}  // namespace kerf::kernels
