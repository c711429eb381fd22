// The CUDA language as kernels see it. The emulator has a file of the same name for each one in this folder.
#pragma once

#include <cstdint>
#include <type_traits>

#include "kerf/tensor/gpu.h"

namespace kerf::kernels {

/// What device code is being compiled for, such as 80. A kernel leaves out its body where it cannot run.
#ifdef __CUDA_ARCH__
constexpr int kCompiledArchitecture = __CUDA_ARCH__ / 10;
#else
constexpr int kCompiledArchitecture = 0;
#endif

/// The block's dynamic shared memory, aligned to 1024 bytes. Kernels declare no other, so the emulator sees all of it.
template <class T = unsigned char>
__device__ __forceinline__ T* shared_memory() {
  extern __shared__ __align__(1024) unsigned char dynamic_shared[];
  return reinterpret_cast<T*>(dynamic_shared);
}

/// A pointer into shared memory, as the 32-bit address that PTX instructions take.
__device__ __forceinline__ uint32_t shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

/// Queues kernel(arguments...) on the stream.
template <class... Parameters>
void launch(void (*kernel)(Parameters...), const gpu::Launch& how, std::type_identity_t<Parameters>... arguments) {
  void* pointers[] = {&arguments...};
  gpu::launch(reinterpret_cast<const void*>(kernel), how, pointers);
}

}  // namespace kerf::kernels
