#pragma once

#include "kerf/kernels/attention/mma/query_tile.cuh"

namespace kerf::kernels::attention {

/// Sums dQ. As in the forward pass, a warp keeps `Rows` queries in registers while all the keys pass by, and holds its
/// scores for `Step` of them at a time.
template <int D, int Rows, int Step>
struct QueryRole {
  static constexpr int kQueries = kBackwardWarps * Rows;

  struct Shared {
    QueryTile<kQueries, D> queries;
    KeyTile<D> ring[kStages];
  };

  __device__ __forceinline__ static void run(const AttentionShape& shape, const AttentionPointers<bf16>& at,
                                             int block) {
    Shared& shared = *shared_memory<Shared>();
    const auto [head, first_query, own] = WarpPlace<Rows>(shape, shape.queries, block, threadIdx.x);
    const KeyStream<D, kBackwardThreads> stream{.ring = shared.ring, .k = head.keys(at.kv), .v = head.values(at.kv)};

    shared.queries.request(head, at, first_query);
    stream.start();
    shared.queries.find_deltas();
    __syncwarp();
    const Operand<Rows, D> q = load_operand<Rows>(shared.queries.q + own);
    const Operand<Rows, D> d_out = load_operand<Rows>(shared.queries.d_out + own);
    float log_sum_exp[Rows / kQuarter];
    float delta[Rows / kQuarter];
#pragma unroll
    for (int r = 0; r < Rows / kQuarter; ++r) {
      log_sum_exp[r] = shared.queries.log_sum_exp[own + r * kQuarter + lane_row()];
      delta[r] = shared.queries.delta[own + r * kQuarter + lane_row()];
    }

    Sums<Rows, D> d_q;
    stream.for_each_tile([&](const KeyTile<D>& keys, int real_keys) {
#pragma unroll
      for (int key = 0; key < kKeyTile && key < real_keys; key += Step) {
        Sums<Rows, Step> scores;
        Sums<Rows, Step> d_s;  // first dP, then dS
        multiply_transposed(scores, q, keys.k + key);
        multiply_transposed(d_s, d_out, keys.v + key);
        scores.mask_from(real_keys - key);
        for_each_quarter<Rows, Step>([&](int r, int c) {
          const float2 score = scores.pair(r, c);
          float2& gradient = d_s.pair(r, c);
          gradient.x = probability<D>(score.x, log_sum_exp[r]) * (gradient.x - delta[r]);
          gradient.y = probability<D>(score.y, log_sum_exp[r]) * (gradient.y - delta[r]);
        });
        multiply(d_q, d_s.rounded(), keys.k + key);
      }
    });
    d_q.scale(score_scale(D));
    const WarpPlace<Rows> place(shape, shape.queries, opaque(block), opaque(threadIdx.x));
    store_rows(place.head.queries(at.d_q), place.first_token(), d_q.rounded(), shared.queries.q + place.own_row);
  }
};

}  // namespace kerf::kernels::attention
