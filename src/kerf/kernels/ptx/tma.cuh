// Hopper's copy engine (TMA). One thread starts the copy of a whole box between a tensor and shared memory. Outside
// the tensor, a load gives zeros and a store is dropped. A map must lie in a __grid_constant__ parameter.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

/// True in one lane of the warp. The compiler then knows that a single thread starts the copies.
__device__ __forceinline__ bool elect_one() {
  uint32_t chosen;
  asm volatile("{.reg .pred p; elect.sync _|p, 0xffffffff; selp.u32 %0, 1, 0, p;}" : "=r"(chosen));
  return chosen != 0;
}

__device__ __forceinline__ void tma_prefetch_map(const gpu::TensorMap& map) {
  asm volatile("prefetch.tensormap [%0];" ::"l"(&map) : "memory");
}

/// `at` is the box's first element, innermost axis first. The mbarrier counts the bytes as they land.
__device__ __forceinline__ void tma_load(uint32_t to, const gpu::TensorMap& map, int4 at, uint32_t barrier) {
  asm volatile(
      "cp.async.bulk.tensor.4d.shared::cluster.global.tile.mbarrier::complete_tx::bytes"
      " [%0], [%1, {%3, %4, %5, %6}], [%2];" ::"r"(to),
      "l"(&map), "r"(barrier), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
      : "memory");
}

/// A stored box may overhang the tensor's end, but not its start.
__device__ __forceinline__ void tma_store(uint32_t from, const gpu::TensorMap& map, int4 at) {
  asm volatile(
      "cp.async.bulk.tensor.4d.global.shared::cta.tile.bulk_group [%0, {%2, %3, %4, %5}], [%1];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(from), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
      : "memory");
}

/// A store that adds to the tensor, in the tensor's own type.
__device__ __forceinline__ void tma_add(uint32_t from, const gpu::TensorMap& map, int4 at) {
  asm volatile(
      "cp.reduce.async.bulk.tensor.4d.global.shared::cta.add.tile.bulk_group [%0, {%2, %3, %4, %5}], [%1];"
      "cp.async.bulk.commit_group;" ::"l"(&map),
      "r"(from), "r"(at.x), "r"(at.y), "r"(at.z), "r"(at.w)
      : "memory");
}

/// Waits until only the newest `Pending` of this thread's stores may still have shared memory to read.
template <int Pending>
__device__ __forceinline__ void tma_wait_for_reads() {
  asm volatile("cp.async.bulk.wait_group.read %0;" ::"n"(Pending) : "memory");
}

/// Writes two floats to shared memory, for a store to read.
__device__ __forceinline__ void stage_pair(uint32_t address, float first, float second) {
  asm volatile("st.shared.v2.f32 [%0], {%1, %2};" ::"r"(address), "f"(first), "f"(second) : "memory");
}

/// The same for 16 rows and 8 columns of a warp's sums, four to a lane, which it rounds to bf16 and transposes.
/// Lane l < 16 gives the address for 8 rows of column l % 8: the upper ones if l < 8.
__device__ __forceinline__ void stage_transposed(uint32_t address, const float* sums) {
  asm volatile(
      "{.reg .b32 upper, lower;"
      "cvt.rn.bf16x2.f32 upper, %2, %1;"
      "cvt.rn.bf16x2.f32 lower, %4, %3;"
      "stmatrix.sync.aligned.m8n8.x2.trans.shared.b16 [%0], {upper, lower};}" ::"r"(address),
      "f"(sums[0]), "f"(sums[1]), "f"(sums[2]), "f"(sums[3])
      : "memory");
}

/// Lets the copy engine see what this thread has staged. A barrier alone does not.
__device__ __forceinline__ void fence_staged() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

}  // namespace kerf::kernels
