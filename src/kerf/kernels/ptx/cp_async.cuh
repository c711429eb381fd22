// Copies from global to shared memory that pass through no register. Ampere and later.
#pragma once

#include <cstdint>

namespace kerf::kernels {

/// Starts copying 16 aligned bytes to the shared address `to`. Unless `valid`, it ignores `from` and writes zeros.
__device__ __forceinline__ void copy_async(uint32_t to, const void* from, uint32_t valid) {
  asm volatile(
      "{ .reg .pred zeros;"
      "  setp.eq.u32 zeros, %2, 0;"
      "  cp.async.cg.shared.global.L2::128B [%0], [%1], 16, zeros; }"
      :
      : "r"(to), "l"(from), "r"(valid)
      : "memory");
}

/// The same for 4 bytes.
__device__ __forceinline__ void copy_word_async(uint32_t to, const void* from, uint32_t valid) {
  asm volatile("cp.async.ca.shared.global [%0], [%1], 4, %2;" ::"r"(to), "l"(from), "r"(valid ? 4 : 0) : "memory");
}

/// Makes a group of the copies that this thread has started since the last group.
__device__ __forceinline__ void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

/// Waits until at most the last `Pending` of this thread's groups are still in flight.
template <int Pending>
__device__ __forceinline__ void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(Pending) : "memory");
}

}  // namespace kerf::kernels
