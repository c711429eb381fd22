// Work    A warp keeps its queries and their outputs in registers while all the keys pass by.
// Writes  out and log_sum_exp.
#ifdef KERF_GPU
#include "kerf/kernels/attention/mma/passes.h"
#include "kerf/kernels/attention/mma/warp_matrix.cuh"
#include "kerf/kernels/ptx/exp2.cuh"

namespace kerf::kernels::attention {
namespace {

constexpr int warps_of(BlockSize size) { return size == BlockSize::triple ? 12 : 4; }
constexpr int warp_queries_of(BlockSize size) { return size == BlockSize::large ? 32 : 16; }
constexpr int queries_of(BlockSize size) { return warps_of(size) * warp_queries_of(size); }

// This caps the registers. That many fit on Hopper; on a card with less shared memory, fewer may.
[[maybe_unused]] constexpr int blocks_per_multiprocessor(BlockSize size, int width) {
  if (size == BlockSize::triple) return 1;
  return size == BlockSize::large && width == 64 ? 2 : 3;
}

// The softmax of rows that arrive a few columns at a time. The weights are taken relative to the largest score so far;
// when a larger one turns up, all that is already summed shrinks to match.
template <int Rows, int D>
struct OnlineSoftmax {
  static constexpr float kScale = score_scale_log2(D);

  float peak[Rows / kQuarter];   // the largest score so far, scaled
  float total[Rows / kQuarter];  // of this lane's weights

  __device__ __forceinline__ OnlineSoftmax() {
#pragma unroll
    for (int r = 0; r < Rows / kQuarter; ++r) {
      peak[r] = -INFINITY;
      total[r] = 0;
    }
  }

  // Turns the scores into weights.
  __device__ __forceinline__ void absorb(Sums<Rows, kKeyTile>& scores, Sums<Rows, D>& output) {
#pragma unroll
    for (int r = 0; r < Rows / kQuarter; ++r) {
      float largest = -INFINITY;
#pragma unroll
      for (int c = 0; c < kKeyTile / kQuarter; ++c) {
        largest = fmaxf(largest, fmaxf(scores.pair(r, c).x, scores.pair(r, c).y));
      }
      const float new_peak = fmaxf(peak[r], max_over_row(largest) * kScale);
      const float shrink = fast_exp2(peak[r] - new_peak);
      peak[r] = new_peak;
      total[r] *= shrink;
      output.scale_row(r, shrink);
    }
    for_each_quarter<Rows, kKeyTile>([&](int r, int c) {
      float2& pair = scores.pair(r, c);
      pair = {fast_exp2(pair.x * kScale - peak[r]), fast_exp2(pair.y * kScale - peak[r])};
      total[r] += pair.x + pair.y;
    });
  }
};

template <int D, BlockSize Size>
struct ForwardShared {
  SharedRow<D> q[warps_of(Size)][warp_queries_of(Size)];
  KeyTile<D> ring[kStages];
};

template <int D, BlockSize Size>
__device__ __forceinline__ void attend_block(const AttentionShape& shape, const AttentionPointers<bf16>& at) {
  constexpr int kWarps = warps_of(Size);
  constexpr int kRows = warp_queries_of(Size);
  auto& shared = *shared_memory<ForwardShared<D, Size>>();
  const int blocks_per_head = ceil_div(shape.queries, kWarps * kRows);
  const AttentionHead head{shape, static_cast<int>(blockIdx.x / blocks_per_head)};
  const int first_query = (blockIdx.x % blocks_per_head * kWarps + warp_index()) * kRows;
  SharedRow<D>* own_rows = shared.q[warp_index()];
  const KeyStream<D, kWarps * kLanes> stream{.ring = shared.ring, .k = head.keys(at.kv), .v = head.values(at.kv)};

  copy_rows<kRows, kLanes>(own_rows, head.queries(at.q), first_query);
  stream.start();
  const Operand<kRows, D> q = load_operand<kRows>(own_rows);

  OnlineSoftmax<kRows, D> softmax;
  Sums<kRows, D> output;
  stream.for_each_tile([&](const KeyTile<D>& keys, int real_keys) {
    Sums<kRows, kKeyTile> scores;
    multiply_transposed(scores, q, keys.k);
    scores.mask_from(real_keys);
    softmax.absorb(scores, output);
    multiply(output, scores.rounded(), keys.v);
  });

#pragma unroll
  for (int r = 0; r < kRows / kQuarter; ++r) {
    const float total = sum_over_row(softmax.total[r]);
    output.scale_row(r, __fdividef(1, total));
    const int query = first_query + r * kQuarter + lane_row();
    if (lane_column() == 0 && query < shape.queries) {
      at.log_sum_exp[head.place(query)] = softmax.peak[r] + __log2f(total);
    }
  }
  store_rows(head.queries(at.out), first_query, output.rounded(), own_rows);
}

template <int D, BlockSize Size>
__global__ void __launch_bounds__(warps_of(Size) * kLanes, blocks_per_multiprocessor(Size, D))
    attention_forward(AttentionShape shape, AttentionPointers<bf16> at) {
  if constexpr (kCompiledArchitecture >= 80) attend_block<D, Size>(shape, at);
}

template <int D, BlockSize Size>
void launch_forward(const AttentionShape& shape, const AttentionTensors& tensors) {
  const unsigned blocks = blocks_over(shape, shape.queries, queries_of(Size));
  launch(attention_forward<D, Size>,
         {.grid = {blocks}, .block = {warps_of(Size) * kLanes}, .shared_bytes = sizeof(ForwardShared<D, Size>)}, shape,
         AttentionPointers<bf16>(tensors));
}

template <int D>
auto* launcher_of(BlockSize size) {
  if (size == BlockSize::small) return launch_forward<D, BlockSize::small>;
  return size == BlockSize::large ? launch_forward<D, BlockSize::large> : launch_forward<D, BlockSize::triple>;
}

}  // namespace

// The busiest multiprocessor sets the time. In a tie a larger block wins, since it reads the keys less often.
BlockSize best_forward_size(const AttentionShape& shape) {
  const auto most_queries = [&](BlockSize size) {
    const int blocks = blocks_over(shape, shape.queries, queries_of(size));
    return ceil_div(blocks, gpu::properties().multiprocessors) * queries_of(size);
  };
  for (const BlockSize size : {BlockSize::large, BlockSize::triple}) {
    if (most_queries(size) <= most_queries(BlockSize::small)) return size;
  }
  return BlockSize::small;
}

void forward(BlockSize size, const AttentionShape& shape, const AttentionTensors& tensors) {
  auto* const run = shape.head_width == 64 ? launcher_of<64>(size) : launcher_of<32>(size);
  run(shape, tensors);
}

}  // namespace kerf::kernels::attention
#endif
