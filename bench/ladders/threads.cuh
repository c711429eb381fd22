// What the rungs share: ways to hand out work, and to add up across threads.
#pragma once

#include <climits>

#include "kerf/base/error.h"
#include "kerf/kernels/ptx/cuda.cuh"
#include "kerf/tensor/tensor.h"

namespace kerf::ladders {

using kernels::launch;
using kernels::shared_memory;

constexpr int kLanes = 32;
constexpr int kThreads = 256;  // of a block

/// At least `count` threads. Each finds its own item with thread_number().
inline gpu::Launch threads(int64_t count) {
  require(count <= INT_MAX - kThreads, "the ladders count in ints, and {} threads are too many for that", count);
  return {.grid = {static_cast<unsigned>(ceil_div(count, kThreads))}, .block = {kThreads}};
}

/// `count` blocks, with the shared memory that block_sum() needs.
inline gpu::Launch blocks(int count) {
  return {.grid = {static_cast<unsigned>(count)}, .block = {kThreads}, .shared_bytes = kLanes * sizeof(float)};
}

/// Room on the GPU for what one kernel leaves to the next.
template <class T>
Tensor scratch(int64_t count) {
  return Tensor::empty({count}, dtype_of<T>(), Device::cuda);
}

__device__ inline int thread_number() { return blockIdx.x * blockDim.x + threadIdx.x; }

/// Gives each of `lanes` neighbouring lanes the sum of their values. The whole warp must call it.
template <class T>
__device__ T lane_sum(T value, int lanes = kLanes) {
  for (int distance = lanes / 2; distance > 0; distance /= 2) value += __shfl_xor_sync(~0U, value, distance);
  return value;
}

/// Gives each thread of a block the sum of their values.
template <class T>
__device__ T block_sum(T value) {
  T* by_warp = shared_memory<T>();
  value = lane_sum(value);
  __syncthreads();  // everyone has read the previous sum
  if (threadIdx.x % kLanes == 0) by_warp[threadIdx.x / kLanes] = value;
  __syncthreads();
  T total = 0;
  for (int warp = 0; warp < kThreads / kLanes; ++warp) total += by_warp[warp];
  return total;
}

}  // namespace kerf::ladders
