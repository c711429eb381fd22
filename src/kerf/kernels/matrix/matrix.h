// Matrices on the CPU, for products on one core (product.h).
#pragma once

#include <memory>
#include <span>
#include <vector>

#include "kerf/tensor/shape.h"

namespace kerf::kernels {

/// Some consecutive indices.
struct Stretch {
  int first = 0;
  int count = 0;

  int end() const { return first + count; }
};

/// The fewest stretches of at most `longest` that cover 0 to `total`. They are about equal, and start on multiples of
/// `unit`, of which `longest` must be one.
std::vector<Stretch> cut_evenly(int total, int longest, int unit = 1);

/// Likewise, in as many more as give each thread the same number. No sum may depend on such a cut.
std::vector<Stretch> cut_for_threads(int total, int longest, int unit = 1);

/// A view. Its rows may lie anywhere, so it can be the pixels that one tap of a filter meets, without a copy.
template <class T>
struct RowMatrixOf {
  std::span<T* const> starts;
  Stretch columns;  ///< from each start

  int height() const { return static_cast<int>(starts.size()); }
  int width() const { return columns.count; }
  T* operator[](int row) const { return starts[row] + columns.first; }

  RowMatrixOf rows(Stretch some) const { return {starts.subspan(some.first, some.count), columns}; }
  RowMatrixOf only_columns(Stretch some) const { return {starts, {columns.first + some.first, some.count}}; }
};

using RowMatrix = RowMatrixOf<float>;

/// The starts of `count` rows that lie `pitch` elements apart.
template <class T>
std::vector<T*> evenly_spaced(T* first, int count, int64_t pitch) {
  std::vector<T*> starts(count);
  for (int row = 0; row < count; ++row) starts[row] = first + row * pitch;
  return starts;
}

/// A matrix with memory of its own, unwritten at first.
class ScratchMatrix {
 public:
  ScratchMatrix(int height, int width);

  RowMatrix view() const { return {starts_, {0, width_}}; }
  /// Floats from a row to the next.
  int pitch() const { return pitch_; }

 private:
  int width_;
  int pitch_;
  std::shared_ptr<std::byte> memory_;
  std::vector<float*> starts_;
};

void fill_with_zeros(const RowMatrix& matrix);

}  // namespace kerf::kernels
