// Unlike the other files here, this one also compiles for the host, so the emulator has no twin of it.
#pragma once

#include <cstdint>

#include "kerf/tensor/dtype.h"

namespace kerf::kernels {

/// Rounds two floats to bf16, as they would lie side by side in memory.
KERF_HOST_DEVICE uint32_t pack_bf16(float low, float high) {
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
  uint32_t pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(high), "f"(low));
  return pair;
#else
  return bf16(low).bits | uint32_t{bf16(high).bits} << 16;
#endif
}

}  // namespace kerf::kernels
