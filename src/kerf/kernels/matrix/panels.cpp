#include "kerf/kernels/matrix/panels.h"

#include <cstring>

namespace kerf::kernels {
namespace {

using SquareRow = Lanes<kPack>;

// Each round pairs the rows that lie `distance` apart, and trades elements between the two.
void transpose_square(SquareRow (&rows)[kPack]) {
  const auto trade = [&](int distance, auto first_of, auto second_of) {
#pragma GCC unroll 8
    for (int row = 0; row < kPack; ++row) {
      if ((row & distance) != 0) continue;
      const SquareRow a = rows[row];
      const SquareRow b = rows[row + distance];
      rows[row] = first_of(a, b);
      rows[row + distance] = second_of(a, b);
    }
  };
  const auto low_pairs = [](auto a, auto b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13); };
  const auto high_pairs = [](auto a, auto b) { return __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15); };
  const auto low_halves = [](auto a, auto b) { return __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11); };
  const auto high_halves = [](auto a, auto b) { return __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15); };
  trade(2, low_pairs, high_pairs);
  trade(1, low_pairs, high_pairs);
  trade(4, low_halves, high_halves);
}

// Up to kPack terms along a row, of which `count` elements are left.
template <class Term, class T>
SquareRow terms_along(const T* from, int count) {
  if constexpr (std::is_same_v<Term, float>) {
    return load_lanes<kPack>(from);
  } else {
    using Half = Lanes<kPack, uint16_t>;
    const auto* halves = reinterpret_cast<const Half*>(from);
    if (count > kPack) return SquareRow(*reinterpret_cast<const Lanes<2 * kPack, uint16_t>*>(from));
    return SquareRow(__builtin_shufflevector(*halves, Half{}, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15));
  }
}

}  // namespace

std::vector<Stretch> cut_into_panels(int width) {
  std::vector<Stretch> panels;
  int first = 0;
  for (int columns = uses_avx512() ? kWidestPanel : 2 * kPack; columns >= kPack; columns /= 2) {
    for (; first + columns <= width; first += columns) panels.push_back({first, columns});
  }
  return panels;
}

template <class Term, class T>
void copy_terms(const RowMatrixOf<T>& matrix, float* terms, int pitch) {
  on_widest_lanes([=]<int Widest>() {
    float* to = terms;
    for (int row = 0; row < matrix.height(); row += kPerTerm<Term>, to += pitch) {
      const T* from = matrix[row];
      const T* next = row + 1 < matrix.height() ? matrix[row + 1] : nullptr;
      each_vector<Widest>(matrix.width(), [&]<int Count>(int at) {
        if constexpr (std::is_same_v<Term, float>) {
          store_lanes<Count>(to + at, load_lanes<Count>(from + at));
        } else {
          Lanes<Count, uint32_t> pairs = load_bits<Count>(from + at);
          if (next != nullptr) pairs |= load_bits<Count>(next + at) << 16;
          store_lanes<Count>(to + at, Lanes<Count>(pairs));
        }
      });
    }
  });
}

template <class Term, class T>
[[gnu::flatten]] void transpose_to_panel(const RowMatrixOf<T>& matrix, float* panel) {
  const int columns = matrix.height();
  const int depth = matrix.width();
  for (int top = 0; top < columns; top += kPack) {
    const T* rows[kPack];
    for (int row = 0; row < kPack; ++row) rows[row] = matrix[top + row];
    float* to = panel + top;
    for (int first = 0; first < depth; first += kPack * kPerTerm<Term>) {
      SquareRow square[kPack];
#pragma GCC unroll 8
      for (int row = 0; row < kPack; ++row) square[row] = terms_along<Term>(rows[row] + first, depth - first);
      transpose_square(square);
#pragma GCC unroll 8
      for (int row = 0; row < kPack; ++row, to += columns) store_lanes<kPack>(to, square[row]);
    }
  }
}

template void copy_terms<float>(const RowMatrixOf<float>&, float*, int);
template void copy_terms<float>(const RowMatrixOf<bf16>&, float*, int);
template void copy_terms<bf16>(const RowMatrixOf<bf16>&, float*, int);
template void transpose_to_panel<float>(const RowMatrixOf<float>&, float*);
template void transpose_to_panel<float>(const RowMatrixOf<bf16>&, float*);
template void transpose_to_panel<bf16>(const RowMatrixOf<bf16>&, float*);

}  // namespace kerf::kernels
