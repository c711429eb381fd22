// This file also compiles for the host, so the emulator has no twin of it.
#pragma once

#include <chrono>
#include <cstdint>

#include "kerf/base/portable.h"

namespace kerf::kernels {

/// From any start. A GPU's clock is the same on all its multiprocessors, and on some cards ticks only each microsecond.
KERF_HOST_DEVICE int64_t nanoseconds_now() {
#ifdef __CUDA_ARCH__
  int64_t now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now)::"memory");
  return now;
#else
  return std::chrono::nanoseconds(std::chrono::steady_clock::now().time_since_epoch()).count();
#endif
}

}  // namespace kerf::kernels
