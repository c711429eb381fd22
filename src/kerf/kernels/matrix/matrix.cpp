#include "kerf/kernels/matrix/matrix.h"

#include <algorithm>

namespace kerf::kernels {
namespace {

// An odd number of cache lines, so that a column spreads over all of a cache's sets.
int pitch_for(int width) {
  constexpr int kLine = 16;
  return (ceil_div(width, kLine) | 1) * kLine;
}

}  // namespace

std::vector<Stretch> cut_evenly(int total, int longest, int unit) {
  const int64_t units = ceil_div(total, unit);
  const int count = ceil_div(total, longest);
  const auto start_of = [&](int index) { return std::min<int>(units * index / count * unit, total); };
  std::vector<Stretch> stretches(count);
  for (int index = 0; index < count; ++index) {
    stretches[index] = {start_of(index), start_of(index + 1) - start_of(index)};
  }
  return stretches;
}

std::vector<float*> evenly_spaced(float* first, int count, int64_t pitch) {
  std::vector<float*> starts(count);
  for (int row = 0; row < count; ++row) starts[row] = first + row * pitch;
  return starts;
}

ScratchMatrix::ScratchMatrix(int height, int width)
    : width_(width),
      pitch_(pitch_for(width)),
      values_(Tensor::empty({height, pitch_}, DType::f32)),
      starts_(evenly_spaced(values_.data<float>(), height, pitch_)) {}

void fill_with_zeros(const RowMatrix& matrix) {
  for (int row = 0; row < matrix.height(); ++row) std::fill_n(matrix[row], matrix.width(), 0.f);
}

}  // namespace kerf::kernels
