// Sums over the rows of a grid, on either device, repeatable to the bit.
//
// Stage 1 cuts the rows into parts and sums each in f32. Stage 2 adds the parts in f64, in a fixed order, and hands
// each channel's totals to a functor. Atomics would save the second launch, but their order differs from run to run.
#pragma once

#include <bit>
#include <span>
#include <utility>
#include <vector>

#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {

/// What one item adds to `Count` sums, for each of the `Lanes` channels of its column.
template <int Count, int Lanes = kPack>
struct Terms {
  static constexpr int kCount = Count;
  static constexpr int kLanes = Lanes;
  using Row = std::conditional_t<Lanes == kPack, Pack, float[Lanes]>;
  Row of[Count];

  KERF_HOST_DEVICE void add(const Terms& other) {
#pragma unroll
    for (int sum = 0; sum < Count; ++sum) {
      KERF_EACH_LANE
      for (int lane = 0; lane < Lanes; ++lane) of[sum][lane] += other.of[sum][lane];
    }
  }
};

/// One channel's sums.
template <int Count>
struct Totals {
  double of[Count];

  template <class T>
  KERF_HOST_DEVICE void add(const T* terms) {
#pragma unroll
    for (int sum = 0; sum < Count; ++sum) of[sum] += terms[sum];
  }
};

template <class Term>
using TermsOf = std::invoke_result_t<Term, int64_t, int>;

#ifdef KERF_GPU
constexpr int kStagingPitch = kBlockThreads + 1;  // odd, against bank conflicts

template <class Term>
__global__ void __launch_bounds__(kBlockThreads) partial_sums_kernel(Grid grid, Term term, float* partials) {
  using Sums = TermsOf<Term>;
  constexpr int kValues = Sums::kCount * Sums::kLanes;
  const int first_column = blockIdx.y * blockDim.x;
  const int column = first_column + threadIdx.x;
  const int thread = threadIdx.y * blockDim.x + threadIdx.x;

  follow_previous_kernel();
  Sums sums{};
  if (column < grid.columns) {
    const unsigned rows = grid.rows;
    const unsigned stride = gridDim.x * blockDim.y;
#pragma unroll 2
    for (unsigned row = blockIdx.x * blockDim.y + threadIdx.y; row < rows; row += stride) sums.add(term(row, column));
  }
  auto* staging = shared_memory<float>();
#pragma unroll
  for (int value = 0; value < kValues; ++value) {
    staging[value * kStagingPitch + thread] = sums.of[value % Sums::kCount][value / Sums::kCount];
  }
  __syncthreads();

  const int results = std::min<int>(blockDim.x, grid.columns - first_column) * kValues;
  for (int result = thread; result < results; result += blockDim.x * blockDim.y) {
    const float* values = staging + result % kValues * kStagingPitch + result / kValues;
    float total = 0;
    for (unsigned y = 0; y < blockDim.y; ++y) total += values[y * blockDim.x];
    partials[(int64_t{blockIdx.x} * grid.columns + first_column) * kValues + result] = total;
  }
}

// A block's y, a power of two, shares out the parts.
template <int Count, class Finish>
__global__ void __launch_bounds__(kBlockThreads) finish_sums_kernel(Grid grid, const float* partials, Finish finish) {
  const int channel = blockIdx.x * blockDim.x + threadIdx.x;
  follow_previous_kernel();
  Totals<Count> totals{};
  if (channel < grid.columns) {
#pragma unroll 4
    for (int64_t part = threadIdx.y; part < grid.rows; part += blockDim.y) {
      totals.add(partials + (part * grid.columns + channel) * Count);
    }
  }
  Totals<Count>* own = shared_memory<Totals<Count>>() + threadIdx.y * blockDim.x + threadIdx.x;
  for (unsigned half = blockDim.y / 2; half > 0; half /= 2) {
    if (threadIdx.y / half == 1) *own = totals;
    __syncthreads();
    if (threadIdx.y < half) totals.add(own[half * blockDim.x].of);
  }
  if (threadIdx.y == 0 && channel < grid.columns) finish(channel, totals);
}
#endif

// The parts do not depend on the number of cores, and so neither does the result.
constexpr int64_t kRowsPerCpuPart = 256;

template <class Term>
[[gnu::flatten]] void partial_sums_on_cpu(Grid grid, const Term& term, float* partials) {
  using Sums = TermsOf<Term>;
  constexpr int kValues = Sums::kCount * Sums::kLanes;
  constexpr int kColumnsAtOnce = 32;
#pragma omp parallel for collapse(2) firstprivate(term) if (grid.is_worth_threads())
  for (int64_t top = 0; top < grid.rows; top += kRowsPerCpuPart) {
    for (int left = 0; left < grid.columns; left += kColumnsAtOnce) {
      const int columns = std::min(kColumnsAtOnce, grid.columns - left);
      Sums sums[kColumnsAtOnce]{};
      for (int64_t row = top; row < std::min(grid.rows, top + kRowsPerCpuPart); ++row) {
        for (int column = 0; column < columns; ++column) sums[column].add(term(row, left + column));
      }
      float* result = partials + (top / kRowsPerCpuPart * grid.columns + left) * kValues;
      for (const Sums& own : std::span(sums, columns)) {
        for (int value = 0; value < kValues; ++value) *result++ = own.of[value % Sums::kCount][value / Sums::kCount];
      }
    }
  }
}

/// Stage 1: f32 [parts, channels, Count], from term(row, column), which returns Terms.
template <class Term>
Tensor partial_sums(Device device, Grid grid, const Term& term) {
  using Sums = TermsOf<Term>;
  const auto make_partials = [&](int64_t parts) {
    return Tensor::empty({parts, grid.columns * Sums::kLanes, Sums::kCount}, DType::f32, device);
  };
#ifdef KERF_GPU
  if (device == Device::cuda) {
    constexpr int kWidestBlock = 16;
    constexpr int kLeastRowsPerThread = 4;
    constexpr int kBlocksPerMultiprocessor = 4;
    const gpu::Extent block = block_for(grid, kWidestBlock);
    const unsigned across = ceil_div(grid.columns, block.x);
    const unsigned parts =
        std::min<int64_t>(ceil_div(grid.rows, block.y * kLeastRowsPerThread),
                          ceil_div(gpu::properties().multiprocessors * kBlocksPerMultiprocessor, across));
    Tensor partials = make_partials(parts);
    launch(partial_sums_kernel<Term>,
           {.grid = {parts, across},
            .block = block,
            .shared_bytes = Sums::kCount * Sums::kLanes * kStagingPitch * sizeof(float),
            .starts_early = can_start_early()},
           grid, term, partials.data<float>());
    return partials;
  }
#endif
  Tensor partials = make_partials(ceil_div(grid.rows, kRowsPerCpuPart));
  partial_sums_on_cpu(grid, term, partials.data<float>());
  return partials;
}

/// Stage 2: calls finish(channel, Totals<Count>) once for each channel.
template <int Count, class Finish>
void finish_sums(const Tensor& partials, const Finish& finish) {
  const Grid grid{partials.shape()[0], static_cast<int>(partials.shape()[1])};
  const auto* terms = partials.data<float>();
#ifdef KERF_GPU
  if (partials.device() == Device::cuda) {
    constexpr int kPartsPerThread = 4;
    const unsigned sharers = std::bit_floor(std::clamp<uint64_t>(grid.rows / kPartsPerThread, 1, kBlockThreads));
    const gpu::Extent block{kBlockThreads / sharers, sharers};
    launch(finish_sums_kernel<Count, Finish>,
           {.grid = {ceil_div(grid.columns, block.x)},
            .block = block,
            .shared_bytes = kBlockThreads * sizeof(Totals<Count>),
            .starts_early = can_start_early()},
           grid, terms, finish);
    return;
  }
#endif
  std::vector<Totals<Count>> totals(grid.columns);
  for (int64_t part = 0; part < grid.rows; ++part) {
    for (Totals<Count>& channel : totals) channel.add(std::exchange(terms, terms + Count));
  }
  for (int channel = 0; channel < grid.columns; ++channel) finish(channel, totals[channel]);
}

/// Both stages.
template <class Term, class Finish>
void sum_rows(Device device, Grid grid, const Term& term, const Finish& finish) {
  finish_sums<TermsOf<Term>::kCount>(partial_sums(device, grid, term), finish);
}

}  // namespace kerf::kernels
