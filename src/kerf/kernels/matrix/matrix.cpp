#include "kerf/kernels/matrix/matrix.h"

#include <algorithm>
#include <bit>

#include <omp.h>

#include "kerf/tensor/pool.h"

namespace kerf::kernels {
namespace {

// An odd number of cache lines, so that a column spreads over all of a cache's sets.
int pitch_for(int width) {
  constexpr int kLine = 16;
  return (ceil_div(width, kLine) | 1) * kLine;
}

// With a pool of its own a thread waits for no other, and gets back what its cache still holds. Few sizes help that.
std::shared_ptr<std::byte> scratch_memory(size_t floats) {
  thread_local const auto pool = std::make_shared<Pool>(Device::cpu);
  return pool->allocate(std::bit_ceil(floats * sizeof(float)));
}

std::vector<Stretch> cut_into(int total, int count, int unit) {
  const int64_t units = ceil_div(total, unit);
  const auto start_of = [&](int index) { return std::min<int>(units * index / count * unit, total); };
  std::vector<Stretch> stretches(count);
  for (int index = 0; index < count; ++index) {
    stretches[index] = {start_of(index), start_of(index + 1) - start_of(index)};
  }
  return stretches;
}

}  // namespace

std::vector<Stretch> cut_evenly(int total, int longest, int unit) {
  return cut_into(total, ceil_div(total, longest), unit);
}

std::vector<Stretch> cut_for_threads(int total, int longest, int unit) {
  const int count = round_up(ceil_div(total, longest), omp_get_max_threads());
  return cut_into(total, std::min(count, ceil_div(total, unit)), unit);
}

ScratchMatrix::ScratchMatrix(int height, int width)
    : width_(width),
      pitch_(pitch_for(width)),
      memory_(scratch_memory(int64_t{height} * pitch_)),
      starts_(evenly_spaced(reinterpret_cast<float*>(memory_.get()), height, pitch_)) {}

void fill_with_zeros(const RowMatrix& matrix) {
  for (int row = 0; row < matrix.height(); ++row) std::fill_n(matrix[row], matrix.width(), 0.f);
}

}  // namespace kerf::kernels
