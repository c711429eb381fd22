// What both of Hopper's convolution kernels know about warpgroups and their operands.
#pragma once

#include "kerf/kernels/conv/hopper/boxes.h"
#include "kerf/kernels/ptx/cuda.cuh"
#include "kerf/kernels/ptx/mbarrier.cuh"

namespace kerf::kernels::hopper {

constexpr int kGroupWarps = 4;
constexpr int kGroupThreads = 128;
constexpr unsigned kWholeWarp = 0xffffffff;

/// For a value that all the lanes share. Once the compiler knows that, it keeps it in a uniform register.
__device__ __forceinline__ uint32_t uniform(uint32_t value) { return __shfl_sync(kWholeWarp, value, 0); }

__device__ __forceinline__ bool leads_group() { return threadIdx.x % kGroupThreads == 0; }

/// Takes numbered barriers 1 and 2.
__device__ __forceinline__ void sync_group(int group) { sync_numbered(1 + group, kGroupThreads); }
constexpr int kFirstFreeBarrier = 3;

/// Where byte `column` of a row lies under the 128-byte swizzle, which shuffles each row's 16-byte parts so that a
/// column meets every bank. Row 0 is aligned to a row group.
__device__ __forceinline__ uint32_t swizzled(uint32_t row, uint32_t column) {
  return row * kRowBytes + (column ^ (row % 8 * 16));
}

/// Names a swizzled operand to wgmma. Its groups of 8 rows lie `group_bytes` apart; if it is transposed, so that a row
/// holds 64 of M or N, the next 64 lie `chunk_bytes` on. Adding one to a descriptor moves its start by 16 bytes.
__device__ __forceinline__ uint64_t descriptor(uint32_t start, uint32_t group_bytes, uint32_t chunk_bytes = 16) {
  constexpr uint64_t kSwizzle128 = uint64_t{1} << 62;
  return uint64_t{start / 16} | uint64_t{chunk_bytes / 16} << 16 | uint64_t{group_bytes / 16} << 32 | kSwizzle128;
}

/// From one wgmma's 16 summed elements to the next one's, in a descriptor's units.
template <bool Transposed>
constexpr int kDepthStep = (Transposed ? 16 * kRowBytes : 16 * sizeof(bf16)) / 16;

}  // namespace kerf::kernels::hopper
