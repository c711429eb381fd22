// Matrix products on one core of a CPU, under its convolutions and attention.
//
// The right matrix is copied in panels of 16 columns, which the first-level cache holds. Against a panel go 6 rows of
// the left matrix at a time, whose 6 x 16 sums fill 12 of AVX2's 16 registers. The order in which a sum takes its terms
// depends on the depth alone, so sharing out rows and columns among threads changes no bit.
#pragma once

#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/matrix/matrix.h"

namespace kerf::kernels {

constexpr int kStripRows = 6;
constexpr int kPanelColumns = 2 * kPack;

/// The result of a product. Its width is a multiple of kPack, and its rows are aligned to 16 bytes, as are those of the
/// right matrix.
struct ProductSums {
  RowMatrix matrix;
  bool accumulate = false;
};

/// left * right
void multiply(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums);
/// left * transposed(right). Their width is a multiple of kPack.
void multiply_by_transposed(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums);
/// transposed(left) * right. The left one's width is a multiple of kPack.
void multiply_transposed_by(const RowMatrix& left, const RowMatrix& right, const ProductSums& sums);

/// A panel is a dense matrix of kPanelColumns columns, of which the last kPack may be left unwritten.
void copy_to_panel(const RowMatrix& matrix, float* panel);
void transpose_to_panel(const RowMatrix& matrix, float* panel);
/// left * panel, for a caller that makes its own panels.
void multiply_by_panel(const RowMatrix& left, const float* panel, const ProductSums& sums);

}  // namespace kerf::kernels
