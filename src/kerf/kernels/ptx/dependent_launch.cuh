#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

/// In a launch that starts early: waits until all that the previous kernel wrote can be read, and then lets the next
/// kernel start early in its turn. Before this, a thread must not touch global memory that queued work uses.
__device__ __forceinline__ void follow_previous_kernel() {
  if constexpr (kCompiledArchitecture >= 90) {
    asm volatile("griddepcontrol.wait; griddepcontrol.launch_dependents;" ::: "memory");
  }
}

}  // namespace kerf::kernels
