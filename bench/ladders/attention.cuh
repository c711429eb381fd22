// Attention, for each image and head: out = softmax(Q K^T / sqrt(width)) V.
//
// The scores, one for each query and key, outweigh all the inputs. The climb is about never storing them, and then
// about sharing the keys, which every query needs.
#pragma once

#include <algorithm>

#include "kerf/kernels/attention/head.h"
#include "kerf/kernels/launch/pack.h"

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::attention {

using Problem = AttentionProblem;
using kernels::AttentionShape;
using Pointers = kernels::AttentionPointers<bf16>;
using Rows = kernels::TokenRows<bf16>;

constexpr int kWidth = Problem::kWidth;
constexpr float kScale = kernels::score_scale(kWidth);

/// The matrices of the head that the grid's y names. Each has a row of kWidth for each token.
struct Head {
  Rows q;
  Rows k;
  Rows v;
  Rows out;

  __device__ Head(const AttentionShape& shape, const Pointers& at) {
    const kernels::AttentionHead head{shape, static_cast<int>(blockIdx.y)};
    q = head.queries(at.q);
    k = head.keys(at.kv);
    v = head.values(at.kv);
    out = head.queries(at.out);
  }
};

inline gpu::Launch in_each_head(const AttentionShape& shape, int64_t count) {
  gpu::Launch how = threads(count);
  how.grid.y = shape.batch * shape.heads;
  return how;
}

// ---- naive: a kernel for each step of the formula, with the scores in global memory between them ----

__device__ inline float* row_of(float* scores, const AttentionShape& shape, int query) {
  return scores + (int64_t{blockIdx.y} * shape.queries + query) * shape.keys;
}

__global__ void take_scores(AttentionShape shape, Pointers at, float* scores) {
  const Head head(shape, at);
  const int query = thread_number() / shape.keys;
  const int key = thread_number() % shape.keys;
  if (query >= shape.queries) return;
  float sum = 0;
  for (int c = 0; c < kWidth; ++c) sum += *head.q.at(query, c) * *head.k.at(key, c);
  row_of(scores, shape, query)[key] = sum * kScale;
}

// The highest score is taken off first. That changes no probability, and keeps exp from overflowing.
__global__ void take_softmax(AttentionShape shape, float* scores) {
  const int query = thread_number();
  if (query >= shape.queries) return;
  float* row = row_of(scores, shape, query);
  float peak = -INFINITY;
  for (int key = 0; key < shape.keys; ++key) peak = fmaxf(peak, row[key]);
  float total = 0;
  for (int key = 0; key < shape.keys; ++key) total += expf(row[key] - peak);
  for (int key = 0; key < shape.keys; ++key) row[key] = expf(row[key] - peak) / total;
}

__global__ void mix_values(AttentionShape shape, Pointers at, float* probabilities) {
  const Head head(shape, at);
  const int query = thread_number() / kWidth;
  const int c = thread_number() % kWidth;
  if (query >= shape.queries) return;
  const float* row = row_of(probabilities, shape, query);
  float sum = 0;
  for (int key = 0; key < shape.keys; ++key) sum += row[key] * *head.v.at(key, c);
  *head.out.at(query, c) = bf16(sum);
}

inline void naive(const Problem& problem) {
  const AttentionShape shape = problem.shape;
  const Pointers at(problem.tensors);
  const int64_t pairs = int64_t{shape.queries} * shape.keys;
  const Tensor scores = scratch<float>(shape.batch * shape.heads * pairs);
  launch(take_scores, in_each_head(shape, pairs), shape, at, scores.data<float>());
  launch(take_softmax, in_each_head(shape, shape.queries), shape, scores.data<float>());
  launch(mix_values, in_each_head(shape, shape.queries * kWidth), shape, at, scores.data<float>());
}

// ---- online_softmax: a thread keeps one query, and uses each score as soon as it has it ----
// Weights are taken relative to the highest score so far. When a higher one turns up, the sums shrink to match.

struct RunningSoftmax {
  float peak = -INFINITY;
  float total = 0;
  float shrink = 0;  // the factor on all that was summed before the latest score
  float weight = 0;  // of the latest score

  __device__ void add(float score) {
    const float new_peak = fmaxf(peak, score);
    shrink = expf(peak - new_peak);
    weight = expf(score - new_peak);
    total = shrink * total + weight;
    peak = new_peak;
  }
};

__global__ void __launch_bounds__(kThreads, 1) thread_per_query(AttentionShape shape, Pointers at) {
  const Head head(shape, at);
  const int query = thread_number();
  if (query >= shape.queries) return;
  float q[kWidth];
  float out[kWidth] = {};
#pragma unroll
  for (int c = 0; c < kWidth; ++c) q[c] = *head.q.at(query, c);
  RunningSoftmax softmax;
  for (int key = 0; key < shape.keys; ++key) {
    const bf16* k = head.k.at(key);
    const bf16* v = head.v.at(key);
    float score = 0;
#pragma unroll
    for (int c = 0; c < kWidth; ++c) score += q[c] * k[c];
    softmax.add(score * kScale);
#pragma unroll
    for (int c = 0; c < kWidth; ++c) out[c] = softmax.shrink * out[c] + softmax.weight * v[c];
  }
#pragma unroll
  for (int c = 0; c < kWidth; ++c) *head.out.at(query, c) = bf16(out[c] / softmax.total);
}

inline void online_softmax(const Problem& problem) {
  const AttentionShape shape = problem.shape;
  launch(thread_per_query, in_each_head(shape, shape.queries), shape, Pointers(problem.tensors));
}

// ---- packs: eight lanes share a query, and each moves its 8 channels with one instruction ----
// This is what kerf runs in f32 and on Turing: kernels/attention/plain_cuda.cu.

inline void run_shipped(std::string_view name, const Problem& problem) {
  const std::vector<kernels::AttentionImplementation>& all = kernels::attention_implementations();
  const auto found = std::ranges::find(all, name, &kernels::AttentionImplementation::name);
  require(found != all.end(), "this build has no attention '{}'", name);
  found->forward(problem.shape, problem.tensors);
}

inline void packs(const Problem& problem) { run_shipped("plain_cuda", problem); }

// ---- shared_keys: a block fetches keys and values into shared memory, once for all its queries ----

using kernels::kPack;
using kernels::load;
using kernels::Pack;

constexpr int kSharers = kWidth / kPack;      // the lanes that share a token
constexpr int kTokens = kThreads / kSharers;  // a block's queries, and the keys of one tile

struct KeyTile {
  Pack k[kTokens][kSharers];
  Pack v[kTokens][kSharers];
};

// Threads past the last token repeat that one, since barriers and shuffles need them all.
__global__ void attend_by_tiles(AttentionShape shape, Pointers at) {
  const Head head(shape, at);
  KeyTile& tile = *shared_memory<KeyTile>();
  const int row = threadIdx.x / kSharers;
  const int pack = threadIdx.x % kSharers;
  const int query = blockIdx.x * kTokens + row;
  const Pack q = load(head.q.at(min(query, shape.queries - 1), pack * kPack));
  Pack out{};
  RunningSoftmax softmax;
  for (int first = 0; first < shape.keys; first += kTokens) {
    const int fetched = min(first + row, shape.keys - 1);
    tile.k[row][pack] = load(head.k.at(fetched, pack * kPack));
    tile.v[row][pack] = load(head.v.at(fetched, pack * kPack));
    __syncthreads();
    for (int key = 0; key < kTokens && first + key < shape.keys; ++key) {
      softmax.add(lane_sum(sum_of_lanes(q * tile.k[key][pack]), kSharers) * kScale);
      out = softmax.shrink * out + softmax.weight * tile.v[key][pack];
    }
    __syncthreads();
  }
  if (query < shape.queries) kernels::store(head.out.at(query, pack * kPack), (1 / softmax.total) * out);
}

inline void shared_keys(const Problem& problem) {
  gpu::Launch how = in_each_head(problem.shape, problem.shape.queries * kSharers);
  how.shared_bytes = sizeof(KeyTile);
  launch(attend_by_tiles, how, problem.shape, Pointers(problem.tensors));
}

// ---- tensor_cores: a warp keeps 16 queries or more, so that both steps are products of small matrices ----
// kernels/attention/mma/forward.cu

inline void tensor_cores(const Problem& problem) { run_shipped("mma", problem); }

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},
    {"online_softmax", online_softmax},
    {"packs", packs},
    {"shared_keys", shared_keys},
    {"tensor_cores", tensor_cores, 80},
};

}  // namespace kerf::ladders::attention
