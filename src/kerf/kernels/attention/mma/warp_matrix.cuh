// Matrices in a warp's registers.
//
// Such a matrix is a grid of 8 x 8 quarters. Of each, a lane holds one pair: the elements at lane_row(), in
// lane_column() and the next column. The tensor cores use this layout both for their sums and for their left operand,
// so the result of one product feeds the next without leaving its lane.
#pragma once

#include "kerf/kernels/attention/mma/shared_rows.cuh"
#include "kerf/kernels/ptx/convert.cuh"
#include "kerf/kernels/ptx/mma.cuh"

namespace kerf::kernels::attention {

__device__ __forceinline__ int lane_row() { return lane_index() / 4; }
__device__ __forceinline__ int lane_column() { return lane_index() % 4 * 2; }

// Four neighbouring lanes share a row.
__device__ __forceinline__ float max_over_row(float x) {
  x = fmaxf(x, __shfl_xor_sync(~0U, x, 1));
  return fmaxf(x, __shfl_xor_sync(~0U, x, 2));
}
__device__ __forceinline__ float sum_over_row(float x) {
  x += __shfl_xor_sync(~0U, x, 1);
  return x + __shfl_xor_sync(~0U, x, 2);
}

/// Calls visit(r, c) for every quarter. The loops unroll, which keeps arrays that r and c index in registers.
template <int Rows, int Columns, class Visit>
__device__ __forceinline__ void for_each_quarter(Visit visit) {
#pragma unroll
  for (int r = 0; r < Rows / kQuarter; ++r) {
#pragma unroll
    for (int c = 0; c < Columns / kQuarter; ++c) visit(r, c);
  }
}

/// In bf16.
template <int Rows, int Columns>
struct Operand {
  Fragment squares[Rows / kFragment][Columns / kFragment];

  __device__ __forceinline__ uint32_t& pair(int r, int c) { return squares[r / 2][c / 2].quarters[c % 2 * 2 + r % 2]; }
};

/// In f32, starting from zero.
template <int Rows, int Columns>
struct Sums {
  Accumulator squares[Rows / kFragment][Columns / kFragment];

  __device__ __forceinline__ float2& pair(int r, int c) { return squares[r / 2][c / 2].quarters[r % 2][c % 2]; }

  __device__ __forceinline__ void scale_row(int r, float factor) {
#pragma unroll
    for (int c = 0; c < Columns / kQuarter; ++c) pair(r, c) = {pair(r, c).x * factor, pair(r, c).y * factor};
  }

  __device__ __forceinline__ void scale(float factor) {
#pragma unroll
    for (int r = 0; r < Rows / kQuarter; ++r) scale_row(r, factor);
  }

  /// Gives the keys past the end a score of minus infinity, and so a probability of zero.
  __device__ __forceinline__ void mask_from(int column) {
    if (column >= Columns) return;
    for_each_quarter<Rows, Columns>([&](int r, int c) {
      const int own = c * kQuarter + lane_column();
      pair(r, c) = {own < column ? pair(r, c).x : -INFINITY, own + 1 < column ? pair(r, c).y : -INFINITY};
    });
  }

  __device__ __forceinline__ Operand<Rows, Columns> rounded() {
    Operand<Rows, Columns> result;
    for_each_quarter<Rows, Columns>([&](int r, int c) { result.pair(r, c) = pack_bf16(pair(r, c).x, pair(r, c).y); });
    return result;
  }
};

/// Loads square (down, across) of a tile. Its quarters run along the rows first.
template <bool Transposed, int D>
__device__ __forceinline__ Fragment load_square(const SharedRow<D>* rows, int down, int across) {
  const int vector = 2 * across + lane_index() / kFragment;
  return load_fragment<Transposed>(address_in(rows + down * kFragment, lane_index() % kFragment, vector));
}

template <int Rows, int D>
__device__ __forceinline__ Operand<Rows, D> load_operand(const SharedRow<D>* rows) {
  Operand<Rows, D> operand;
#pragma unroll
  for (int down = 0; down < Rows / kFragment; ++down) {
#pragma unroll
    for (int across = 0; across < D / kFragment; ++across) {
      operand.squares[down][across] = load_square<false>(rows, down, across);
    }
  }
  return operand;
}

/// sums += a * b, where load_b(depth, across) gives a square of b as the tensor cores want it: column by column.
template <int Rows, int Columns, int Depth, class Load>
__device__ __forceinline__ void multiply_squares(Sums<Rows, Columns>& sums, const Operand<Rows, Depth>& a,
                                                 Load load_b) {
#pragma unroll
  for (int depth = 0; depth < Depth / kFragment; ++depth) {
#pragma unroll
    for (int across = 0; across < Columns / kFragment; ++across) {
      const Fragment b = load_b(depth, across);
#pragma unroll
      for (int down = 0; down < Rows / kFragment; ++down) {
        add_product(sums.squares[down][across], a.squares[down][depth], b);
      }
    }
  }
}

/// sums += a * b, for `Tokens` rows of b.
template <int Rows, int Tokens, int D>
__device__ __forceinline__ void multiply(Sums<Rows, D>& sums, const Operand<Rows, Tokens>& a, const SharedRow<D>* b) {
  multiply_squares(sums, a, [&](int depth, int across) { return load_square<true>(b, depth, across); });
}

/// sums += a * transpose(b), for `Tokens` rows of b. This is the product that can load b as it lies.
template <int Rows, int Tokens, int D>
__device__ __forceinline__ void multiply_transposed(Sums<Rows, Tokens>& sums, const Operand<Rows, D>& a,
                                                    const SharedRow<D>* b) {
  const int row = lane_index() / kFragment * kQuarter + lane_index() % kQuarter;
  const int half = lane_index() / kQuarter % 2;
  multiply_squares(sums, a, [&](int depth, int across) {
    return load_fragment<false>(address_in(b + across * kFragment, row, 2 * depth + half));
  });
}

/// Writes tokens from `first` on. Passing through the warp's own `scratch` turns 4-byte stores into 16-byte ones.
template <int Rows, int D>
__device__ __forceinline__ void store_rows(TokenRows<bf16> to, int first, Operand<Rows, D> rows,
                                           SharedRow<D>* scratch) {
  const unsigned lane = lane_index();
  auto* bytes = reinterpret_cast<unsigned char*>(scratch);
  for_each_quarter<Rows, D>([&](int r, int c) {
    unsigned char* vector = bytes + r * kQuarter * sizeof(*scratch) + offset_in(scratch, lane / 4, c);
    reinterpret_cast<uint32_t*>(vector)[lane % 4] = rows.pair(r, c);
  });
  __syncwarp();
  constexpr int kLanesPerRow = D / kVector;
  const int vector = lane % kLanesPerRow;
#pragma unroll
  for (int skip = 0; skip < Rows; skip += kLanes / kLanesPerRow) {
    const int row = skip + lane / kLanesPerRow;
    const uint4 values = *reinterpret_cast<const uint4*>(bytes + offset_in(scratch, row, vector));
    if (first + row < to.count) *reinterpret_cast<uint4*>(to.at(first + row, vector * kVector)) = values;
  }
}

}  // namespace kerf::kernels::attention
