#pragma once

#include "kerf/kernels/attention/mma/query_tile.cuh"

namespace kerf::kernels::attention {

constexpr int kQueryTile = 64;

/// How the queries are divided among the blocks that share a group of keys, and where those blocks meet.
struct QuerySplit {
  int parts;
  float4* partials;  ///< [group][part]: one block's dK and dV, in the order of its registers
  int* tickets;      ///< [group]: zero before a launch, and again after it
};

/// Sums dK and dV. It mirrors QueryRole: a warp keeps `Rows` keys in registers while queries pass by, `Step` at a time,
/// so S, P and dS appear transposed. A key past the end needs no mask: it spoils only its own row, which is not stored.
template <int D, int Rows, int Step>
class KeyRole {
 public:
  static constexpr int kKeys = kBackwardWarps * Rows;
  using Partial = float4[Rows / kQuarter][D / kQuarter][kBackwardThreads];

  struct Shared {
    SharedRow<D> k[kKeys];
    SharedRow<D> v[kKeys];
    QueryTile<kQueryTile, D> ring[kStages];
    bool is_last;
  };

  __device__ __forceinline__ void run(const AttentionShape& shape, const AttentionPointers<bf16>& at,
                                      const QuerySplit& split, int block) {
    const WarpPlace<Rows> start(shape, shape.keys, block / split.parts, threadIdx.x);
    sum_part(start, at, block % split.parts, split.parts);

    const int group = opaque(block) / split.parts;
    if (split.parts > 1 && !add_up_parts(split, group, opaque(block) % split.parts)) return;
    const WarpPlace<Rows> place(shape, shape.keys, group, opaque(threadIdx.x));
    Shared& shared = *shared_memory<Shared>();
    d_k_.scale(score_scale(D));
    store_rows(place.head.keys(at.d_kv), place.first_token(), d_k_.rounded(), shared.k + place.own_row);
    store_rows(place.head.values(at.d_kv), place.first_token(), d_v_.rounded(), shared.v + place.own_row);
  }

 private:
  // The ring works as KeyStream's does. The parts take the tiles of queries in turn.
  __device__ __forceinline__ void sum_part(const WarpPlace<Rows>& place, const AttentionPointers<bf16>& at, int part,
                                           int parts) {
    Shared& shared = *shared_memory<Shared>();
    const AttentionHead& head = place.head;
    const int tiles = ceil_div(ceil_div(head.shape.queries, kQueryTile) - part, parts);
    const auto request = [&](int tile) {
      if (tile < tiles) shared.ring[tile % kStages].request(head, at, (tile * parts + part) * kQueryTile);
      commit_copies();
    };
    copy_rows<Rows, kLanes>(shared.k + place.own_row, head.keys(at.kv), place.first_token());
    copy_rows<Rows, kLanes>(shared.v + place.own_row, head.values(at.kv), place.first_token());
    commit_copies();
#pragma unroll
    for (int tile = 0; tile < kStages - 1; ++tile) request(tile);
    wait_for_warp_copies<kStages - 1>();
    k_ = load_operand<Rows>(shared.k + place.own_row);
    v_ = load_operand<Rows>(shared.v + place.own_row);

    for (int tile = 0; tile < tiles; ++tile) {
      QueryTile<kQueryTile, D>& queries = shared.ring[tile % kStages];
      wait_for_warp_copies<kStages - 2>();
      queries.find_deltas();
      __syncthreads();  // this tile is complete, and every warp is done with the previous one
      request(tile + kStages - 1);
#pragma unroll
      for (int first = 0; first < kQueryTile; first += Step) absorb(queries, first);
    }
  }

  __device__ __forceinline__ void absorb(const QueryTile<kQueryTile, D>& queries, int first) {
    Sums<Rows, Step> p;    // first S, then P
    Sums<Rows, Step> d_s;  // first dP, then dS
    multiply_transposed(p, k_, queries.q + first);
    multiply_transposed(d_s, v_, queries.d_out + first);
    for_each_quarter<Rows, Step>([&](int r, int c) {
      const int query = first + c * kQuarter + lane_column();
      const float2 log_sum_exp = *reinterpret_cast<const float2*>(&queries.log_sum_exp[query]);
      const float2 delta = *reinterpret_cast<const float2*>(&queries.delta[query]);
      float2& weight = p.pair(r, c);
      float2& gradient = d_s.pair(r, c);
      weight = {probability<D>(weight.x, log_sum_exp.x), probability<D>(weight.y, log_sum_exp.y)};
      gradient = {weight.x * (gradient.x - delta.x), weight.y * (gradient.y - delta.y)};
    });
    multiply(d_v_, p.rounded(), queries.d_out + first);
    multiply(d_k_, d_s.rounded(), queries.q + first);
  }

  // True in the last of `blocks` blocks to call it, which may then read what the others wrote before their calls.
  __device__ __forceinline__ static bool arrives_last(int* ticket, int blocks) {
    bool& is_last = shared_memory<Shared>()->is_last;
    __syncthreads();
    if (threadIdx.x == 0) {
      __threadfence();
      is_last = atomicAdd(ticket, 1) == blocks - 1;
      if (is_last) *ticket = 0;
      __threadfence();
    }
    __syncthreads();
    return is_last;
  }

  // Every part leaves its sums in global memory. The last to do so replaces its own by the totals, and returns true.
  // Which part that is varies from run to run, but the order of the additions does not.
  __device__ __forceinline__ bool add_up_parts(const QuerySplit& split, int group, int own_part) {
    Partial* partials = reinterpret_cast<Partial*>(split.partials) + group * split.parts;
    for_each_quarter<Rows, D>([&](int r, int c) {
      partials[own_part][r][c][threadIdx.x] = {d_k_.pair(r, c).x, d_k_.pair(r, c).y, d_v_.pair(r, c).x,
                                               d_v_.pair(r, c).y};
    });
    if (!arrives_last(&split.tickets[group], split.parts)) return false;
    d_k_ = {};
    d_v_ = {};
#pragma unroll 1
    for (int part = 0; part < split.parts; ++part) {
      for_each_quarter<Rows, D>([&](int r, int c) {
        const float4 both = __ldcg(&partials[part][r][c][threadIdx.x]);  // from L2, where the other blocks wrote
        d_k_.pair(r, c) = {d_k_.pair(r, c).x + both.x, d_k_.pair(r, c).y + both.y};
        d_v_.pair(r, c) = {d_v_.pair(r, c).x + both.z, d_v_.pair(r, c).y + both.w};
      });
    }
    return true;
  }

  Operand<Rows, D> k_;
  Operand<Rows, D> v_;
  Sums<Rows, D> d_k_;
  Sums<Rows, D> d_v_;
};

}  // namespace kerf::kernels::attention
