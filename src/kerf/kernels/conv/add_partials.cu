// Work    A thread sums four adjacent floats. Where there are many splits, the block's y shares them out.
// Bound   Latency: the partial sums are few, and still in L2.
#include "kerf/kernels/conv/add_partials.h"

#ifdef KERF_GPU
#include <algorithm>
#include <bit>

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {
namespace {

constexpr unsigned kThreads = 256;

__device__ void add_to(float4& sum, float4 term) {
  sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
}

__global__ void __launch_bounds__(kThreads)
    add_quads(const float4* __restrict__ partials, unsigned splits, unsigned quads, float4* __restrict__ out) {
  const unsigned quad = blockIdx.x * blockDim.x + threadIdx.x;
  float4 sum{};
  if (quad < quads) {
#pragma unroll 4
    for (unsigned split = threadIdx.y; split < splits; split += blockDim.y) {
      add_to(sum, partials[size_t{split} * quads + quad]);
    }
  }
  if (blockDim.y > 1) {
    auto* sums = shared_memory<float4>();
    sums[threadIdx.y * blockDim.x + threadIdx.x] = sum;
    __syncthreads();
    if (threadIdx.y != 0) return;
    for (unsigned y = 1; y < blockDim.y; ++y) add_to(sum, sums[y * blockDim.x + threadIdx.x]);
  }
  if (quad < quads) out[quad] = sum;
}

}  // namespace

void add_partials(const Tensor& partials, const Tensor& sum) {
  constexpr unsigned kLoadsPerThread = 4;
  constexpr unsigned kMostSharers = 32;
  const unsigned splits = partials.numel() / sum.numel();
  const unsigned quads = sum.numel() / 4;
  const unsigned sharers = std::clamp(std::bit_floor(splits / kLoadsPerThread), 1U, kMostSharers);
  const unsigned across = kThreads / sharers;
  launch(add_quads,
         {.grid = {ceil_div(quads, across)}, .block = {across, sharers}, .shared_bytes = kThreads * sizeof(float4)},
         reinterpret_cast<const float4*>(partials.data<float>()), splits, quads,
         reinterpret_cast<float4*>(sum.data<float>()));
}

}  // namespace kerf::kernels
#else
#include "kerf/base/error.h"

namespace kerf::kernels {

void add_partials(const Tensor& /*partials*/, const Tensor& /*sum*/) { fail("add_partials needs a build with CUDA"); }

}  // namespace kerf::kernels
#endif
