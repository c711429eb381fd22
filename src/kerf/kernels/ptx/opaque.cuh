#pragma once

namespace kerf::kernels {

/// Returns its argument and emits no instruction, but hides where the value came from. Without it the optimiser takes
/// precomputed addresses apart and works them out again inside a main loop.
template <class T>
__device__ __forceinline__ T opaque(T value) {
  asm("" : "+r"(value));
  return value;
}

}  // namespace kerf::kernels
