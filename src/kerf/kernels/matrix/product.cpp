#include "kerf/kernels/matrix/product.h"

#include <algorithm>

#include "kerf/kernels/matrix/vector.h"

namespace kerf::kernels {
namespace {

constexpr int kPanelDepth = 256;  // 16 KiB, half of a first-level cache

// A left matrix. Its elements lie `step` floats apart along a row, so it may be another's transpose.
struct LeftRows {
  RowMatrix matrix;
  int step = 1;
};

template <int Rows, int Packs>
void multiply_strip(const LeftRows& left, const float* panel, const ProductSums& sums, int top) {
  const float* rows[Rows];
  float* results[Rows];
  Lanes block[Rows][Packs];
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
    rows[row] = left.matrix[top + row];
    results[row] = sums.matrix[top + row];
    __builtin_prefetch(results[row], /*for writing*/ 1);
#pragma GCC unroll 2
    for (int pack = 0; pack < Packs; ++pack) block[row][pack] = Lanes{};
  }

  const int64_t step = left.step;
  const float* const end = panel + left.matrix.width() * kPanelColumns;
#pragma GCC unroll 2
  for (int64_t at = 0; panel != end; at += step, panel += kPanelColumns) {
#pragma GCC unroll 6
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 2
      for (int pack = 0; pack < Packs; ++pack) block[row][pack] += rows[row][at] * lanes_at(panel + pack * kPack);
    }
  }

  const bool accumulate = sums.accumulate;
#pragma GCC unroll 6
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 2
    for (int pack = 0; pack < Packs; ++pack) {
      Lanes& result = lanes_at(results[row] + pack * kPack);
      result = accumulate ? result + block[row][pack] : block[row][pack];
    }
  }
}

// The rows from `top` on, in strips of `Rows`, and what is left in a lower strip.
template <int Packs, int Rows = kStripRows>
void multiply_strips(const LeftRows& left, const float* panel, const ProductSums& sums, int top = 0) {
  for (; top + Rows <= sums.matrix.height(); top += Rows) multiply_strip<Rows, Packs>(left, panel, sums, top);
  if constexpr (Rows > 1) multiply_strips<Packs, Rows - 1>(left, panel, sums, top);
}

void multiply_all_strips(const LeftRows& left, const float* panel, const ProductSums& sums) {
  if (sums.matrix.width() == kPanelColumns) {
    multiply_strips<2>(left, panel, sums);
  } else {
    multiply_strips<1>(left, panel, sums);
  }
}

// Each round pairs the rows that lie `distance` apart, and trades elements between the two.
void transpose_square(Lanes (&rows)[kPack]) {
  const auto trade = [&](int distance, auto first_of, auto second_of) {
#pragma GCC unroll 8
    for (int row = 0; row < kPack; ++row) {
      if ((row & distance) != 0) continue;
      const Lanes a = rows[row];
      const Lanes b = rows[row + distance];
      rows[row] = first_of(a, b);
      rows[row + distance] = second_of(a, b);
    }
  };
  const auto low_pairs = [](Lanes a, Lanes b) { return __builtin_shufflevector(a, b, 0, 8, 1, 9, 4, 12, 5, 13); };
  const auto high_pairs = [](Lanes a, Lanes b) { return __builtin_shufflevector(a, b, 2, 10, 3, 11, 6, 14, 7, 15); };
  const auto low_halves = [](Lanes a, Lanes b) { return __builtin_shufflevector(a, b, 0, 1, 2, 3, 8, 9, 10, 11); };
  const auto high_halves = [](Lanes a, Lanes b) { return __builtin_shufflevector(a, b, 4, 5, 6, 7, 12, 13, 14, 15); };
  trade(2, low_pairs, high_pairs);
  trade(1, low_pairs, high_pairs);
  trade(4, low_halves, high_halves);
}

// Calls fill(columns, panel) for each panel of a right matrix that is as deep as `left` is wide.
template <class Fill>
void multiply_by_panels(const LeftRows& left, const ProductSums& sums, Fill fill) {
  alignas(64) float panel[kPanelDepth * kPanelColumns];
  for (int first = 0; first < sums.matrix.width(); first += kPanelColumns) {
    const Stretch columns{first, std::min(kPanelColumns, sums.matrix.width() - first)};
    fill(columns, panel);
    multiply_all_strips(left, panel, {sums.matrix.only_columns(columns), sums.accumulate});
  }
}

// Calls add_terms(part of the depth, sums).
template <class AddTerms>
void along_depth(int depth, int longest, ProductSums sums, AddTerms add_terms) {
  if (depth == 0 && !sums.accumulate) fill_with_zeros(sums.matrix);
  if (sums.matrix.height() == 0) return;
  for (const Stretch part : cut_evenly(depth, longest, kPack)) {
    add_terms(part, sums);
    sums.accumulate = true;
  }
}

}  // namespace

void copy_to_panel(const RowMatrix& matrix, float* panel) {
  const bool is_wide = matrix.width() == kPanelColumns;
  const int first = matrix.columns.first;
  for (const float* start : matrix.starts) {
    lanes_at(panel) = lanes_at(start + first);
    if (is_wide) lanes_at(panel + kPack) = lanes_at(start + first + kPack);
    panel += kPanelColumns;
  }
}

[[gnu::flatten]] void transpose_to_panel(const RowMatrix& matrix, float* panel) {
  for (int top = 0; top < matrix.height(); top += kPack) {
    for (int first = 0; first < matrix.width(); first += kPack) {
      Lanes square[kPack];
#pragma GCC unroll 8
      for (int row = 0; row < kPack; ++row) square[row] = lanes_at(matrix[top + row] + first);
      transpose_square(square);
#pragma GCC unroll 8
      for (int row = 0; row < kPack; ++row) lanes_at(panel + (first + row) * kPanelColumns + top) = square[row];
    }
  }
}

void multiply_by_panel(const RowMatrix& left, const float* panel, const ProductSums& sums) {
  multiply_all_strips({left}, panel, sums);
}

void multiply(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums) {
  along_depth(left.width(), kPanelDepth, sums, [&](Stretch part, const ProductSums& into) {
    multiply_by_panels({left.only_columns(part)}, into, [&](Stretch columns, float* panel) {
      copy_to_panel(right.rows(part).only_columns(columns), panel);
    });
  });
}

void multiply_by_transposed(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums) {
  along_depth(left.width(), kPanelDepth, sums, [&](Stretch part, const ProductSums& into) {
    multiply_by_panels({left.only_columns(part)}, into, [&](Stretch columns, float* panel) {
      transpose_to_panel(right.rows(columns).only_columns(part), panel);
    });
  });
}

void multiply_transposed_by(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums) {
  // A strip reads a cache line for each term, beside the panel's, so both are half as deep. It also needs the rows
  // evenly spaced, which a copy sees to.
  constexpr int kDepth = kPanelDepth / 2;
  const ScratchMatrix copy(kDepth, left.width());
  const std::vector<float*> copied_columns = evenly_spaced(copy.view()[0], left.width(), 1);
  along_depth(left.height(), kDepth, sums, [&](Stretch part, const ProductSums& into) {
    for (int row = 0; row < part.count; ++row) {
      const float* from = left[part.first + row];
      float* to = copy.view()[row];
      for (int at = 0; at < left.width(); at += kPack) lanes_at(to + at) = lanes_at(from + at);
    }
    multiply_by_panels({{copied_columns, {0, part.count}}, copy.pitch()}, into, [&](Stretch columns, float* panel) {
      copy_to_panel(right.rows(part).only_columns(columns), panel);
    });
  });
}

}  // namespace kerf::kernels
