// Runs a functor that sums along its row, on either device. On a GPU a team of neighbouring lanes shares the row, so
// that its loads coalesce; on a CPU the team is one core.
#pragma once

#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {

/// One member's view of a row. All members must make the same calls.
template <class Team>
struct TeamRow {
  int64_t index;
  int columns;
  Team team;

  KERF_HOST_DEVICE bool is_leader() const { return team.member() == 0; }

  /// Shares out visit(column).
  template <class Visit>
  KERF_HOST_DEVICE void each(Visit visit) const {
    for (int column = team.member(); column < columns; column += Team::kSize) visit(column);
  }

  /// Gives every member the sum over all lanes of term(column), a Pack.
  template <class Term>
  KERF_HOST_DEVICE float sum(Term term) const {
    Pack sums{};
    each([&](int column) { sums = sums + term(column); });
    return team.total(sum_of_lanes(sums));
  }

  template <class Term>
  KERF_HOST_DEVICE float mean(Term term) const {
    return sum(term) / static_cast<float>(columns * kPack);
  }

  /// Of two vectors as long as the row.
  template <class A, class B>
  KERF_HOST_DEVICE float dot(const A* a, const B* b) const {
    return sum([&](int column) { return load(a + column * kPack) * load(b + column * kPack); });
  }
};

struct OneCore {
  static constexpr int kSize = 1;
  KERF_HOST_DEVICE int member() const { return 0; }
  KERF_HOST_DEVICE float total(float own) const { return own; }
};

#ifdef KERF_GPU
struct QuarterWarp {
  static constexpr int kSize = 8;  // a pack each is 128 bytes of bf16

  __device__ int member() const { return threadIdx.x % kSize; }
  __device__ float total(float own) const {
    const unsigned members = 0xffU << (threadIdx.x % 32 - member());
#pragma unroll
    for (int distance = kSize / 2; distance > 0; distance /= 2) own += __shfl_xor_sync(members, own, distance);
    return own;
  }
};

template <class Work>
__global__ void __launch_bounds__(kBlockThreads) for_each_row_kernel(Grid grid, Work work) {
  const int64_t row = (int64_t{blockIdx.x} * kBlockThreads + threadIdx.x) / QuarterWarp::kSize;
  follow_previous_kernel();
  if (row < grid.rows) work(TeamRow<QuarterWarp>{row, grid.columns});
}
#endif

/// Calls work(TeamRow) for every row.
template <class Work>
void for_each_row([[maybe_unused]] Device device, Grid grid, const Work& work) {
  if (grid.rows == 0) return;
#ifdef KERF_GPU
  if (device == Device::cuda) {
    const auto blocks = static_cast<unsigned>(ceil_div(grid.rows * QuarterWarp::kSize, kBlockThreads));
    launch(for_each_row_kernel<Work>, {.grid = {blocks}, .block = {kBlockThreads}, .starts_early = can_start_early()},
           grid, work);
    return;
  }
#endif
#pragma omp parallel for firstprivate(work) if (grid.is_worth_threads())
  for (int64_t row = 0; row < grid.rows; ++row) work(TeamRow<OneCore>{row, grid.columns});
}

}  // namespace kerf::kernels
