// Attention without tensor cores, for f32 and for cards before Ampere.
//
// Work    A few neighbouring lanes share a token, with a pack of its channels each, and visit every token of the other
//         side in turn. The backward pass is a kernel for the queries and then one for the keys.
#include "kerf/kernels/attention/implementations.h"

#ifdef KERF_GPU
#include "kerf/kernels/attention/head.h"
#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/ptx/cuda.cuh"
#include "kerf/kernels/ptx/exp2.cuh"

namespace kerf::kernels {
namespace {

constexpr int kThreads = 64;

KERF_HOST_DEVICE int blocks_per_head(const AttentionShape& shape, int tokens) {
  return ceil_div(tokens, kThreads * kPack / shape.head_width);
}

// A thread's share of the work. Past the last token it repeats that one, as shuffles need whole warps.
class Share {
 public:
  __device__ Share(const AttentionShape& shape, int tokens)
      : head{shape, static_cast<int>(blockIdx.x / blocks_per_head(shape, tokens))}, lanes_(shape.head_width / kPack) {
    const int place = blockIdx.x % blocks_per_head(shape, tokens) * (kThreads / lanes_) + threadIdx.x / lanes_;
    token = min(place, tokens - 1);
    is_real_ = place < tokens;
    column_ = threadIdx.x % lanes_ * kPack;
  }

  template <class T>
  __device__ Pack read(TokenRows<T> rows, int index) const {
    return load(rows.at(index, column_));
  }
  template <class T>
  __device__ void write(TokenRows<T> rows, const Pack& pack) const {
    if (is_real_) store(rows.at(token, column_), pack);
  }
  __device__ void write(float* per_query, float value) const {
    if (is_real_ && column_ == 0) per_query[head.place(token)] = value;
  }

  // Over the whole width of the head.
  __device__ float dot(const Pack& a, const Pack& b) const {
    float sum = 0;
#pragma unroll
    for (int i = 0; i < kPack; ++i) sum += a[i] * b[i];
    sum += __shfl_xor_sync(~0U, sum, 1);
    sum += __shfl_xor_sync(~0U, sum, 2);
    return lanes_ == 4 ? sum : sum + __shfl_xor_sync(~0U, sum, 4);
  }

  __device__ float score(const Pack& q, const Pack& k) const {
    return dot(q, k) * score_scale_log2(head.shape.head_width);
  }

  AttentionHead head;
  int token;

 private:
  int lanes_;
  int column_;
  bool is_real_;
};

// Weights are taken relative to the largest score so far. When a larger one turns up, the sums shrink to match.
template <class T>
__global__ void __launch_bounds__(kThreads, 1) attend_plainly(AttentionShape shape, AttentionPointers<T> at) {
  const Share own(shape, shape.queries);
  const Pack q = own.read(own.head.queries(at.q), own.token);
  Pack out{};
  float peak = -INFINITY;
  float total = 0;
#pragma unroll 4
  for (int key = 0; key < shape.keys; ++key) {
    const float score = own.score(q, own.read(own.head.keys(at.kv), key));
    const float new_peak = fmaxf(peak, score);
    const float shrink = fast_exp2(peak - new_peak);
    const float weight = fast_exp2(score - new_peak);
    out = shrink * out + weight * own.read(own.head.values(at.kv), key);
    total = shrink * total + weight;
    peak = new_peak;
  }
  own.write(own.head.queries(at.out), (1 / total) * out);
  own.write(at.log_sum_exp, peak + log2f(total));
}

template <class T>
__global__ void __launch_bounds__(kThreads, 1)
    plain_query_gradients(AttentionShape shape, AttentionPointers<T> at, float* deltas) {
  const Share own(shape, shape.queries);
  const Pack q = own.read(own.head.queries(at.q), own.token);
  const Pack d_out = own.read(own.head.queries(at.d_out), own.token);
  const float delta = own.dot(d_out, own.read(own.head.queries(at.out), own.token));
  const float log_sum_exp = at.log_sum_exp[own.head.place(own.token)];
  Pack d_q{};
#pragma unroll 4
  for (int key = 0; key < shape.keys; ++key) {
    const Pack k = own.read(own.head.keys(at.kv), key);
    const float p = fast_exp2(own.score(q, k) - log_sum_exp);
    const float d_p = own.dot(d_out, own.read(own.head.values(at.kv), key));
    d_q = d_q + p * (d_p - delta) * k;
  }
  own.write(own.head.queries(at.d_q), score_scale(shape.head_width) * d_q);
  own.write(deltas, delta);
}

template <class T>
__global__ void __launch_bounds__(kThreads, 1)
    plain_key_gradients(AttentionShape shape, AttentionPointers<T> at, const float* deltas) {
  const Share own(shape, shape.keys);
  const Pack k = own.read(own.head.keys(at.kv), own.token);
  const Pack v = own.read(own.head.values(at.kv), own.token);
  Pack d_k{};
  Pack d_v{};
#pragma unroll 4
  for (int query = 0; query < shape.queries; ++query) {
    const Pack q = own.read(own.head.queries(at.q), query);
    const Pack d_out = own.read(own.head.queries(at.d_out), query);
    const float p = fast_exp2(own.score(q, k) - at.log_sum_exp[own.head.place(query)]);
    d_k = d_k + p * (own.dot(d_out, v) - deltas[own.head.place(query)]) * q;
    d_v = d_v + p * d_out;
  }
  own.write(own.head.keys(at.d_kv), score_scale(shape.head_width) * d_k);
  own.write(own.head.values(at.d_kv), d_v);
}

gpu::Launch over(const AttentionShape& shape, int tokens) {
  const unsigned blocks = shape.batch * shape.heads * blocks_per_head(shape, tokens);
  return {.grid = {blocks}, .block = {kThreads}};
}

void run_forward(const AttentionShape& shape, const AttentionTensors& tensors) {
  dispatch_float(tensors.q.dtype(), [&]<class T>() {
    launch(attend_plainly<T>, over(shape, shape.queries), shape, AttentionPointers<T>(tensors));
  });
}

void run_backward(const AttentionShape& shape, const AttentionTensors& tensors, const AttentionGradients& gradients) {
  const Tensor deltas = Tensor::empty_like(tensors.log_sum_exp);
  dispatch_float(tensors.q.dtype(), [&]<class T>() {
    const AttentionPointers<T> at(tensors, gradients);
    launch(plain_query_gradients<T>, over(shape, shape.queries), shape, at, deltas.data<float>());
    launch(plain_key_gradients<T>, over(shape, shape.keys), shape, at, deltas.data<float>());
  });
}

}  // namespace

std::vector<AttentionImplementation> plain_cuda_attention() {
  return {{.name = "plain_cuda",
           .supports = [](const AttentionProblem& problem) { return problem.device == Device::cuda; },
           .forward = run_forward,
           .backward = run_backward}};
}

}  // namespace kerf::kernels
#else
std::vector<kerf::kernels::AttentionImplementation> kerf::kernels::plain_cuda_attention() { return {}; }
#endif
