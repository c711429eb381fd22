// A panel is a few columns of a product's right matrix, copied so that its terms lie densely, row after row.
//
// A term is 32 bits: one float, or two bf16 from neighbouring rows, which AVX-512 BF16 multiplies and adds at once.
#pragma once

#include "kerf/kernels/matrix/matrix.h"
#include "kerf/kernels/matrix/widest.h"

namespace kerf::kernels {

template <class T>
constexpr int kPerTerm = std::is_same_v<T, bf16> ? 2 : 1;

constexpr int kWidestPanel = 2 * kAvx512Lanes;
constexpr int kPanelDepth = 256;  ///< at most, in terms: 16 KiB with AVX2, and 32 with AVX-512

/// Cuts `width` columns, a multiple of kPack, into panels: two vectors wide, and then narrower ones by halves.
std::vector<Stretch> cut_into_panels(int width);

/// Writes rows of terms of `Term`, `pitch` terms apart. An odd row of bf16 is paired with zeros.
template <class Term, class T>
void copy_terms(const RowMatrixOf<T>& matrix, float* terms, int pitch);

/// The panel of transposed(matrix). It needs room for a multiple of kPack rows.
template <class Term, class T>
void transpose_to_panel(const RowMatrixOf<T>& matrix, float* panel);

}  // namespace kerf::kernels
