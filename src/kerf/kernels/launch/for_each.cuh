// Runs one functor on the CPU's cores or as a CUDA kernel, so that a formula is written once.
//
// Use a struct with a KERF_HOST_DEVICE call operator. nvcc does not inline its lambdas on the host.
#pragma once

#include <algorithm>
#include <climits>

#include "kerf/base/error.h"
#include "kerf/kernels/launch/pack.h"
#ifdef KERF_GPU
#include "kerf/kernels/launch/early_start.cuh"
#endif

namespace kerf::kernels {

/// The items of a launch. Usually a row is a pixel, and a column a pack of its channels.
struct Grid {
  int64_t rows = 1;
  int columns = 1;

  /// The packs of a tensor, whose last axis is a multiple of kPack.
  static Grid of_packs(const Tensor& tensor) {
    const int64_t channels = tensor.shape()[-1];
    require(channels % kPack == 0, "expected channels in multiples of {}, got {}", kPack, channels);
    return {tensor.numel() / channels, static_cast<int>(channels / kPack)};
  }

  /// Below this, waking the other cores costs more than they save.
  bool is_worth_threads() const { return rows * columns >= 2048; }
};

#ifdef KERF_GPU
constexpr int kBlockThreads = 256;

/// A block's x runs over the columns and its y over the rows, so that neighbouring threads touch neighbouring memory.
inline gpu::Extent block_for(Grid grid, int widest = kBlockThreads) {
  require(grid.rows <= INT_MAX, "{} pixels are too many for one pass on the GPU; use a smaller batch", grid.rows);
  const auto across = static_cast<unsigned>(ceil_div(grid.columns, ceil_div(grid.columns, widest)));
  return {across, kBlockThreads / across};
}

template <class Work>
__global__ void __launch_bounds__(kBlockThreads) for_each_kernel(Grid grid, Work work) {
  const int64_t row = blockIdx.x * blockDim.y + threadIdx.y;
  const int column = blockIdx.y * blockDim.x + threadIdx.x;
  follow_previous_kernel();
  if (row < grid.rows && column < grid.columns) work(row, column);
}
#endif

/// Flattened, or g++ leaves a long formula as a call for each lane, and works out a row's indices for each column.
template <class Work>
[[gnu::flatten]] void for_each_on_cpu(Grid grid, const Work& work) {
#pragma omp parallel for firstprivate(work) if (grid.is_worth_threads())
  for (int64_t row = 0; row < grid.rows; ++row) {
    for (int column = 0; column < grid.columns; ++column) work(row, column);
  }
}

/// Calls work(row, column) for every item, in no particular order.
template <class Work>
void for_each([[maybe_unused]] Device device, Grid grid, const Work& work) {
  if (grid.rows == 0 || grid.columns == 0) return;
#ifdef KERF_GPU
  if (device == Device::cuda) {
    const gpu::Extent block = block_for(grid);
    const gpu::Extent blocks{static_cast<unsigned>(ceil_div(grid.rows, block.y)), ceil_div(grid.columns, block.x)};
    launch(for_each_kernel<Work>, {.grid = blocks, .block = block, .starts_early = can_start_early()}, grid, work);
    return;
  }
#endif
  for_each_on_cpu(grid, work);
}

}  // namespace kerf::kernels
