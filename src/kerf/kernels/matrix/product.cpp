#include "kerf/kernels/matrix/product.h"

#include <algorithm>
#include <cstring>

#include "kerf/base/error.h"

#ifdef KERF_AVX512
#include <immintrin.h>
#endif

namespace kerf::kernels {
namespace {

// A left matrix. Its terms lie `step` terms apart along a row, so it may be another's transpose.
template <class T>
struct LeftRows {
  RowMatrixOf<T> matrix;
  int step = 1;
};

// The vectors' type is not deduced, which would forget that they are aligned to only 16 bytes.
template <int Count>
void add_products(Lanes<Count>& sums, const float* left, const Lanes<Count>& right) {
  sums += *left * right;
}

#ifdef KERF_AVX512
template <int Count>
[[KERF_AVX512]] void add_products(Lanes<Count>& sums, const bf16* left, const Lanes<Count>& right) {
  int pair = 0;
  std::memcpy(&pair, left, sizeof(pair));
  if constexpr (Count == kAvx512Lanes) {
    sums = _mm512_dpbf16_ps(sums, __m512bh(right), __m512bh(_mm512_set1_epi32(pair)));
  } else {
    sums = _mm256_dpbf16_ps(sums, __m256bh(right), __m256bh(_mm256_set1_epi32(pair)));
  }
}
#endif

// `Vectors` of `Count` lanes span the panel.
template <int Count, int Vectors, int Rows, class T>
void multiply_strip(const LeftRows<T>& left, const float* panel, const ProductSums& sums, int top) {
  const T* rows[Rows];
  Lanes<Count> block[Rows][Vectors];
#pragma GCC unroll 12
  for (int row = 0; row < Rows; ++row) {
    rows[row] = left.matrix[top + row];
#pragma GCC unroll 2
    for (int vector = 0; vector < Vectors; ++vector) block[row][vector] = Lanes<Count>{};
  }

  const int64_t step = left.step * kPerTerm<T>;
  const float* const end = panel + left.matrix.width() / kPerTerm<T> * Vectors * Count;
#pragma GCC unroll 2
  for (int64_t at = 0; panel != end; at += step, panel += Vectors * Count) {
#pragma GCC unroll 12
    for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 2
      for (int vector = 0; vector < Vectors; ++vector) {
        add_products<Count>(block[row][vector], rows[row] + at, load_lanes<Count>(panel + vector * Count));
      }
    }
  }

#pragma GCC unroll 12
  for (int row = 0; row < Rows; ++row) {
#pragma GCC unroll 2
    for (int vector = 0; vector < Vectors; ++vector) {
      float* result = sums.matrix[top + row] + vector * Count;
      store_lanes<Count>(result, sums.accumulate ? load_lanes<Count>(result) + block[row][vector] : block[row][vector]);
    }
  }
}

// The rows from `top` on, in strips of `Rows`, and what is left in lower strips.
template <int Count, int Vectors, int Rows, class T>
void multiply_strips(const LeftRows<T>& left, const float* panel, const ProductSums& sums, int top = 0) {
  for (; top + Rows <= sums.matrix.height(); top += Rows) multiply_strip<Count, Vectors, Rows>(left, panel, sums, top);
  constexpr int kLower = Rows - std::max(Rows / 3, 1);  // 12, 8, 6, 4, 3, 2, 1
  if constexpr (kLower > 0) multiply_strips<Count, Vectors, kLower>(left, panel, sums, top);
}

template <class T>
void multiply_all_strips(const LeftRows<T>& left, const float* panel, const ProductSums& sums) {
  on_widest_lanes([=]<int Widest>() {
    constexpr int kRows = kStripRows * Widest / kAvx512Lanes;
    if constexpr (std::is_same_v<T, float> || Widest == kAvx512Lanes) {
      if (sums.matrix.width() == 2 * Widest) return multiply_strips<Widest, 2, kRows>(left, panel, sums);
      if (sums.matrix.width() == kPack) return multiply_strips<kPack, 1, kRows>(left, panel, sums);
      multiply_strips<Widest, 1, kRows>(left, panel, sums);
    }
  });
}

// Calls fill(columns, panel) for each panel of a right matrix that is as deep as `left` is wide.
template <class T, class Fill>
void multiply_by_panels(const LeftRows<T>& left, const ProductSums& sums, Fill fill) {
  alignas(64) float panel[kPanelDepth * kWidestPanel];
  for (const Stretch columns : cut_into_panels(sums.matrix.width())) {
    fill(columns, panel);
    multiply_all_strips(left, panel, {sums.matrix.only_columns(columns), sums.accumulate});
  }
}

// Calls add_terms(part of the depth, sums).
template <class T, class AddTerms>
void along_depth(int depth, int most_terms, ProductSums sums, AddTerms add_terms) {
  require(std::is_same_v<T, float> || cpu_multiplies_bf16(), "this CPU cannot multiply bf16");
  if (depth == 0 && !sums.accumulate) fill_with_zeros(sums.matrix);
  if (sums.matrix.height() == 0) return;
  for (const Stretch part : cut_evenly(depth, most_terms * kPerTerm<T>, kPack * kPerTerm<T>)) {
    add_terms(part, sums);
    sums.accumulate = true;
  }
}

}  // namespace

void multiply_by_panel(const RowMatrix& left, const float* panel, const ProductSums& sums) {
  multiply_all_strips<float>({left}, panel, sums);
}

template <class T>
void multiply(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums) {
  along_depth<T>(left.width(), kPanelDepth, sums, [&](Stretch part, const ProductSums& into) {
    multiply_by_panels<T>({left.only_columns(part)}, into, [&](Stretch columns, float* panel) {
      copy_terms<T>(right.rows(part).only_columns(columns), panel, columns.count);
    });
  });
}

template <class T>
void multiply_by_transposed(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums) {
  along_depth<T>(left.width(), kPanelDepth, sums, [&](Stretch part, const ProductSums& into) {
    multiply_by_panels<T>({left.only_columns(part)}, into, [&](Stretch columns, float* panel) {
      transpose_to_panel<T>(right.rows(columns).only_columns(part), panel);
    });
  });
}

template <class T>
void multiply_transposed_by(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums) {
  // A strip reads a cache line for each term, beside the panel's, so both are half as deep. It also needs the rows
  // evenly spaced, which a copy sees to.
  constexpr int kDepth = kPanelDepth / 2;
  const ScratchMatrix copy(kDepth, left.width());
  float* const terms = copy.view()[0];
  const std::vector<T*> copied_columns = evenly_spaced(reinterpret_cast<T*>(terms), left.width(), kPerTerm<T>);
  along_depth<T>(left.height(), kDepth, sums, [&](Stretch part, const ProductSums& into) {
    copy_terms<T>(left.rows(part), terms, copy.pitch());
    const LeftRows<T> transposed{{copied_columns, {0, round_up(part.count, kPerTerm<T>)}}, copy.pitch()};
    multiply_by_panels(transposed, into, [&](Stretch columns, float* panel) {
      copy_terms<T>(right.rows(part).only_columns(columns), panel, columns.count);
    });
  });
}

template void multiply(const RowMatrixOf<float>&, const RowMatrixOf<float>&, const ProductSums&);
template void multiply(const RowMatrixOf<bf16>&, const RowMatrixOf<bf16>&, const ProductSums&);
template void multiply_by_transposed(const RowMatrixOf<float>&, const RowMatrixOf<float>&, const ProductSums&);
template void multiply_by_transposed(const RowMatrixOf<bf16>&, const RowMatrixOf<bf16>&, const ProductSums&);
template void multiply_transposed_by(const RowMatrixOf<float>&, const RowMatrixOf<float>&, const ProductSums&);
template void multiply_transposed_by(const RowMatrixOf<bf16>&, const RowMatrixOf<bf16>&, const ProductSums&);

}  // namespace kerf::kernels
