// Matrix products on one core of a CPU, under its convolutions and attention.
//
// The right matrix is copied in panels, which the first-level cache holds. Against a panel goes a strip of the left
// matrix's rows at a time, whose sums fill three quarters of the registers. The order in which a sum takes its terms
// depends on the depth alone, so the threads change no bit; nor does AVX-512, in a build that has FMA.
#pragma once

#include "kerf/kernels/matrix/panels.h"

namespace kerf::kernels {

/// With AVX-512's 32 registers. AVX2 has half as many of both.
constexpr int kStripRows = 12;

/// The result of a product. Its width is a multiple of kPack, and its rows are aligned to 16 bytes, as are those of the
/// right matrix.
struct ProductSums {
  RowMatrix matrix;
  bool accumulate = false;
};

// T is float, or bf16 if cpu_multiplies_bf16(). The left matrix's width is a multiple of kPack.

/// left * right
template <class T>
void multiply(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums);
/// left * transposed(right)
template <class T>
void multiply_by_transposed(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums);
/// transposed(left) * right
template <class T>
void multiply_transposed_by(const RowMatrixOf<T>& left, const RowMatrixOf<T>& right, const ProductSums& sums);

/// left * panel, for a caller that makes its own panels.
void multiply_by_panel(const RowMatrix& left, const float* panel, const ProductSums& sums);

}  // namespace kerf::kernels
