// What both roles of the backward pass use.
#pragma once

#include "kerf/kernels/attention/mma/warp_matrix.cuh"
#include "kerf/kernels/ptx/exp2.cuh"
#include "kerf/kernels/ptx/opaque.cuh"

namespace kerf::kernels::attention {

constexpr int kBackwardWarps = 4;
constexpr int kBackwardThreads = kBackwardWarps * kLanes;

/// The `Rows` tokens that a warp keeps, where the blocks cover all `tokens` of one head after another. A role works
/// this out twice, the second time from opaque() numbers, since its main loop has no registers to spare for keeping it.
template <int Rows>
struct WarpPlace {
  AttentionHead head;
  int block_start;
  int own_row;  ///< within the block

  __device__ __forceinline__ WarpPlace(const AttentionShape& shape, int tokens, int block, unsigned thread) {
    const int blocks_per_head = ceil_div(tokens, kBackwardWarps * Rows);
    head = {shape, block / blocks_per_head};
    block_start = block % blocks_per_head * kBackwardWarps * Rows;
    own_row = thread / kLanes * Rows;
  }

  __device__ __forceinline__ int first_token() const { return block_start + own_row; }
};

/// All that the backward pass needs to know about some queries. One past the end is all zeros, so its dO and its dS
/// are zero, and it adds nothing to dK or dV.
template <int Rows, int D>
struct QueryTile {
  static constexpr int kWarpRows = Rows / kBackwardWarps;
  static_assert(kWarpRows <= kLanes);

  SharedRow<D> q[Rows];
  SharedRow<D> d_out[Rows];
  SharedRow<D> out[Rows];
  float log_sum_exp[Rows];
  float delta[Rows];

  /// Each warp starts to copy its own share of the rows.
  __device__ __forceinline__ void request(const AttentionHead& head, const AttentionPointers<bf16>& at, int first) {
    const int own = warp_index() * kWarpRows;
    copy_rows<kWarpRows, kLanes>(q + own, head.queries(at.q), first + own);
    copy_rows<kWarpRows, kLanes>(d_out + own, head.queries(at.d_out), first + own);
    copy_rows<kWarpRows, kLanes>(out + own, head.queries(at.out), first + own);
    if (lane_index() < kWarpRows) {
      const int query = first + own + lane_index();
      copy_word_async(shared_address(&log_sum_exp[own + lane_index()]), &at.log_sum_exp[head.place(query)],
                      query < head.shape.queries);
    }
  }

  /// Once its share has landed, each warp finds its deltas on the diagonal of dO * transpose(O).
  __device__ __forceinline__ void find_deltas() {
#pragma unroll
    for (int skip = 0; skip < kWarpRows; skip += kFragment) {
      const int first = warp_index() * kWarpRows + skip;
      Sums<kFragment, kFragment> dots;
      multiply_transposed(dots, load_operand<kFragment>(d_out + first), out + first);
#pragma unroll
      for (int r = 0; r < kFragment / kQuarter; ++r) {
        const float2 pair = dots.pair(r, r);
        if (lane_row() / 2 == lane_column() / 2) {
          delta[first + r * kQuarter + lane_row()] = lane_row() == lane_column() ? pair.x : pair.y;
        }
      }
    }
  }
};

/// The forward pass saved the denominator, so P needs neither a maximum nor a sum.
template <int D>
__device__ __forceinline__ float probability(float score, float log_sum_exp) {
  return fast_exp2(score * score_scale_log2(D) - log_sum_exp);
}

}  // namespace kerf::kernels::attention
