// Barriers for warps that play different roles.
//
// An mbarrier is 8 bytes of shared memory, named by its shared address. It goes through phases 0, 1, 2..., each of
// which ends when a set number of threads have arrived and all the bytes that they announced have landed.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

__device__ __forceinline__ void mbarrier_init(uint32_t barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}

/// Lets the copy engine see the barriers that this thread has set up.
__device__ __forceinline__ void fence_mbarrier_init() {
  asm volatile("fence.mbarrier_init.release.cluster;" ::: "memory");
}

/// Arrives, and announces bytes. Those that a copy fills with zeros count too.
__device__ __forceinline__ void mbarrier_expect(uint32_t barrier, int bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/// The condition is a predicate, which costs an inner loop less than a branch does.
__device__ __forceinline__ void mbarrier_arrive_if(bool condition, uint32_t barrier) {
  asm volatile(
      "{.reg .pred p;"
      "setp.ne.u32 p, %1, 0;"
      "@p mbarrier.arrive.shared::cta.b64 _, [%0];}" ::"r"(barrier),
      "r"(uint32_t{condition})
      : "memory");
}

/// Waits while the barrier is in a phase of this parity. So a new barrier lets parity 1 pass at once.
__device__ __forceinline__ void mbarrier_wait(uint32_t barrier, uint32_t parity) {
  uint32_t done = 0;
  while (done == 0) {
    asm volatile(
        "{.reg .pred p;"
        "mbarrier.try_wait.parity.shared::cta.b64 p, [%1], %2;"
        "selp.u32 %0, 1, 0, p;}"
        : "=r"(done)
        : "r"(barrier), "r"(parity)
        : "memory");
  }
}

/// One of the block's 16 numbered barriers, which opens when `threads` have arrived. __syncthreads() uses number 0.
__device__ __forceinline__ void sync_numbered(int barrier, int threads) {
  asm volatile("bar.sync %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

/// Arrives there without waiting.
__device__ __forceinline__ void arrive_numbered(int barrier, int threads) {
  asm volatile("bar.arrive %0, %1;" ::"r"(barrier), "r"(threads) : "memory");
}

}  // namespace kerf::kernels
