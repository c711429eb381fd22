// Attention on the CPU. Queries go in strips, whose scores against all the keys stay in the cache.
#include <algorithm>
#include <cmath>
#include <optional>

#include "kerf/base/parallel.h"
#include "kerf/kernels/attention/head.h"
#include "kerf/kernels/attention/implementations.h"
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/kernels/matrix/product.h"

namespace kerf::kernels {
namespace {

constexpr int kStripQueries = 8 * kStripRows;

template <class From, class To>
void copy_packs(const From* from, int count, To* to) {
  for (int at = 0; at < count; at += kPack) store(to + at, load(from + at));
}

// As floats, with rows of zeros after them up to `height`.
template <class T>
ScratchMatrix load_tokens(TokenRows<T> from, Stretch tokens, int width, int height = 0) {
  ScratchMatrix matrix(std::max(tokens.count, height), width);
  const RowMatrix rows = matrix.view();
  for (int row = 0; row < tokens.count; ++row) copy_packs(from.at(tokens.first + row), width, rows[row]);
  fill_with_zeros(rows.rows({tokens.count, rows.height() - tokens.count}));
  return matrix;
}

template <class T>
void store_tokens(const RowMatrix& rows, TokenRows<T> to, Stretch tokens) {
  for (int row = 0; row < tokens.count; ++row) copy_packs(rows[row], rows.width(), to.at(tokens.first + row));
}

// Turns a query's scores into probabilities. Returns the base-2 logarithm of their denominator.
float softmax(float* scores, int count, int head_width) {
  constexpr float kNegligible = -44;  // smaller weights lead to subnormal products, which are very slow
  const float scale = score_scale(head_width);
  float peak = scores[0];
#pragma omp simd reduction(max : peak)
  for (int i = 0; i < count; ++i) peak = scores[i] > peak ? scores[i] : peak;
  float total = 0;
#pragma omp simd reduction(+ : total)
  for (int i = 0; i < count; ++i) {
    const float shifted = (scores[i] - peak) * scale;
    scores[i] = exponential(shifted < kNegligible ? kNegligible : shifted);
    total += scores[i];
  }
  const float inverse = 1 / total;
#pragma omp simd
  for (int i = 0; i < count; ++i) scores[i] *= inverse;
  return peak * score_scale_log2(head_width) + std::log2(total);
}

// Turns a query's dP into dS / sqrt(d). With the whole row at hand, delta comes from P and not from the rounded O.
void softmax_backward(const float* p, float* gradient, int count, float scale) {
  float delta = 0;
#pragma omp simd reduction(+ : delta)
  for (int i = 0; i < count; ++i) delta += p[i] * gradient[i];
#pragma omp simd
  for (int i = 0; i < count; ++i) gradient[i] = p[i] * (gradient[i] - delta) * scale;
}

// A task is one head's share of the strips. Their number does not depend on the threads', so neither does the result.
int parts_per_head(const AttentionShape& shape) {
  constexpr int kTasks = 32;
  return std::min(ceil_div(shape.queries, kStripQueries), ceil_div(kTasks, shape.batch * shape.heads));
}

// What a task works on. Keys of zeros fill a last pack; their scores are zero, and the softmax leaves them so.
template <class T>
struct HeadShare {
  HeadShare(const AttentionShape& shape, const AttentionPointers<T>& at, int task)
      : head{shape, task / parts_per_head(shape)},
        width(shape.head_width),
        padded_keys(round_up(shape.keys, kPack)),
        k(load_tokens(head.keys(at.kv), {0, shape.keys}, width, padded_keys)),
        v(load_tokens(head.values(at.kv), {0, shape.keys}, width, padded_keys)) {
    const int parts = parts_per_head(shape);
    for (int first = task % parts * kStripQueries; first < shape.queries; first += parts * kStripQueries) {
      strips.push_back({first, std::min(kStripQueries, shape.queries - first)});
    }
  }

  ScratchMatrix times_transposed(const ScratchMatrix& queries, const ScratchMatrix& keys) const {
    ScratchMatrix result(queries.view().height(), padded_keys);
    multiply_by_transposed(queries.view(), keys.view(), {result.view()});
    return result;
  }

  ScratchMatrix times(const ScratchMatrix& weights, const ScratchMatrix& keys) const {
    ScratchMatrix result(weights.view().height(), width);
    multiply(weights.view(), keys.view(), {result.view()});
    return result;
  }

  AttentionHead head;
  int width;
  int padded_keys;
  ScratchMatrix k;
  ScratchMatrix v;
  std::vector<Stretch> strips;
};

template <class T>
void forward(const AttentionShape& shape, const AttentionPointers<T>& at) {
  parallel_tasks(shape.batch * shape.heads * parts_per_head(shape), [&](int64_t task) {
    const HeadShare<T> share(shape, at, task);
    const AttentionHead& head = share.head;
    for (const Stretch strip : share.strips) {
      const ScratchMatrix p = share.times_transposed(load_tokens(head.queries(at.q), strip, share.width), share.k);
      for (int row = 0; row < strip.count; ++row) {
        at.log_sum_exp[head.place(strip.first + row)] = softmax(p.view()[row], shape.keys, share.width);
      }
      store_tokens(share.times(p, share.v).view(), head.queries(at.out), strip);
    }
  });
}

// dK and dV, side by side.
struct KeyGradients {
  ScratchMatrix both;

  int width() const { return both.view().width() / 2; }
  RowMatrix d_k() const { return both.view().only_columns({0, width()}); }
  RowMatrix d_v() const { return both.view().only_columns({width(), width()}); }

  void add(const KeyGradients& other) const {
    for (int row = 0; row < both.view().height(); ++row) {
      float* sums = both.view()[row];
      std::transform(sums, sums + 2 * width(), other.both.view()[row], sums, std::plus{});
    }
  }
};

// Writes dQ for its strips, and returns their share of dK and dV.
template <class T>
KeyGradients backward_share(const HeadShare<T>& share, const AttentionPointers<T>& at) {
  const AttentionHead& head = share.head;
  KeyGradients sums{{share.padded_keys, 2 * share.width}};
  bool accumulate = false;
  for (const Stretch strip : share.strips) {
    const ScratchMatrix q = load_tokens(head.queries(at.q), strip, share.width);
    const ScratchMatrix d_out = load_tokens(head.queries(at.d_out), strip, share.width);
    const ScratchMatrix p = share.times_transposed(q, share.k);
    const ScratchMatrix d_s = share.times_transposed(d_out, share.v);
    for (int row = 0; row < strip.count; ++row) {
      softmax(p.view()[row], head.shape.keys, share.width);
      softmax_backward(p.view()[row], d_s.view()[row], head.shape.keys, score_scale(share.width));
    }
    store_tokens(share.times(d_s, share.k).view(), head.queries(at.d_q), strip);
    multiply_transposed_by(d_s.view(), q.view(), {sums.d_k(), accumulate});
    multiply_transposed_by(p.view(), d_out.view(), {sums.d_v(), accumulate});
    accumulate = true;
  }
  return sums;
}

template <class T>
void backward(const AttentionShape& shape, const AttentionPointers<T>& at) {
  const int heads = shape.batch * shape.heads;
  const int parts = parts_per_head(shape);
  std::vector<std::optional<KeyGradients>> shares(heads * parts);
  parallel_tasks(heads * parts,
                 [&](int64_t task) { shares[task] = backward_share(HeadShare<T>(shape, at, task), at); });
  parallel_tasks(heads, [&](int64_t index) {
    const KeyGradients& total = *shares[index * parts];
    for (int part = 1; part < parts; ++part) total.add(*shares[index * parts + part]);
    const AttentionHead head{shape, static_cast<int>(index)};
    store_tokens(total.d_k(), head.keys(at.d_kv), {0, shape.keys});
    store_tokens(total.d_v(), head.values(at.d_kv), {0, shape.keys});
  });
}

void run_forward(const AttentionShape& shape, const AttentionTensors& tensors) {
  dispatch_float(tensors.q.dtype(), [&]<class T>() { forward(shape, AttentionPointers<T>(tensors)); });
}

void run_backward(const AttentionShape& shape, const AttentionTensors& tensors, const AttentionGradients& gradients) {
  dispatch_float(tensors.q.dtype(), [&]<class T>() { backward(shape, AttentionPointers<T>(tensors, gradients)); });
}

}  // namespace

std::vector<AttentionImplementation> cpu_attention() {
  return {{.name = "cpu",
           .supports = [](const AttentionProblem& problem) { return problem.device == Device::cpu; },
           .forward = run_forward,
           .backward = run_backward}};
}

}  // namespace kerf::kernels
