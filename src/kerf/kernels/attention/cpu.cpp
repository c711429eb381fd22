// Attention on the CPU. Queries go in strips, whose scores against all the keys stay in the cache.
#include <algorithm>
#include <cmath>
#include <span>

#include "kerf/kernels/attention/head.h"
#include "kerf/kernels/attention/implementations.h"

namespace kerf::kernels {
namespace {

constexpr int kStrip = 64;
// A product sums a block of this many rows and columns in registers.
constexpr int kBlockRows = 4;
constexpr int kBlockColumns = 16;

// Floats, with zeros up to whole blocks along both axes.
class Matrix {
 public:
  Matrix(int rows, int columns)
      : rows_(rows), columns_(columns), pitch_(padded(columns)), values_(size_t{1} * padded(rows) * pitch_) {}

  template <class T>
  static Matrix load(TokenRows<T> from, int first, int count, int width) {
    Matrix matrix(count, width);
    for (int i = 0; i < count; ++i) std::copy_n(from.at(first + i), width, matrix.row(i).begin());
    return matrix;
  }

  template <class T>
  void store(TokenRows<T> to, int first) {
    for (int i = 0; i < rows_; ++i) {
      std::ranges::transform(row(i), to.at(first + i), [](float value) { return T(value); });
    }
  }

  std::span<float> row(int i) { return {&values_[offset(i, 0)], static_cast<size_t>(columns_)}; }

  Matrix transposed() const {
    Matrix result(columns_, rows_);
    for (int i = 0; i < rows_; ++i) {
      for (int j = 0; j < columns_; ++j) result.values_[result.offset(j, i)] = values_[offset(i, j)];
    }
    return result;
  }

  void add(const Matrix& other) { std::ranges::transform(values_, other.values_, values_.begin(), std::plus{}); }

  Matrix operator*(const Matrix& right) const {
    Matrix product(rows_, right.columns_);
    for (int j = 0; j < right.columns_; j += kBlockColumns) {
      for (int i = 0; i < rows_; i += kBlockRows) product.multiply_block(*this, right, i, j);
    }
    return product;
  }

 private:
  static int padded(int size) { return round_up(size, kBlockColumns); }
  size_t offset(int i, int j) const { return size_t{1} * i * pitch_ + j; }

  void multiply_block(const Matrix& left, const Matrix& right, int top, int first_column) {
    float sums[kBlockRows][kBlockColumns] = {};
    for (int k = 0; k < left.columns_; ++k) {
      const float* along = &right.values_[right.offset(k, first_column)];
#pragma GCC unroll kBlockRows
      for (int i = 0; i < kBlockRows; ++i) {
        const float factor = left.values_[left.offset(top + i, k)];
#pragma GCC unroll kBlockColumns
        for (int j = 0; j < kBlockColumns; ++j) sums[i][j] += factor * along[j];
      }
    }
    for (int i = 0; i < kBlockRows; ++i) std::ranges::copy(sums[i], &values_[offset(top + i, first_column)]);
  }

  int rows_;
  int columns_;
  int pitch_;
  std::vector<float> values_;
};

// Turns a query's scores into probabilities. Returns the base-2 logarithm of their denominator.
float softmax(std::span<float> scores, float scale_log2) {
  constexpr float kNegligible = -64;  // smaller weights lead to subnormal products, which are very slow
  const float peak = std::ranges::max(scores);
  float total = 0;
  for (float& score : scores) {
    score = std::exp2(std::max((score - peak) * scale_log2, kNegligible));
    total += score;
  }
  const float inverse = 1 / total;
  for (float& score : scores) score *= inverse;
  return peak * scale_log2 + std::log2(total);
}

// Turns a query's dP into dS / sqrt(d). With the whole row at hand, delta comes from P and not from the rounded O.
void softmax_backward(std::span<const float> p, std::span<float> gradient, float scale) {
  float delta = 0;
#pragma omp simd reduction(+ : delta)
  for (size_t i = 0; i < p.size(); ++i) delta += p[i] * gradient[i];
#pragma omp simd
  for (size_t i = 0; i < p.size(); ++i) gradient[i] = p[i] * (gradient[i] - delta) * scale;
}

// A task is one head's share of the strips. Their number does not depend on the threads', so neither does the result.
int parts_per_head(const AttentionShape& shape) {
  constexpr int kTasks = 32;
  return std::min(ceil_div(shape.queries, kStrip), ceil_div(kTasks, shape.batch * shape.heads));
}

template <class T>
void forward(const AttentionShape& shape, const AttentionPointers<T>& at) {
  const int width = shape.head_width;
  const int parts = parts_per_head(shape);
#pragma omp parallel for schedule(dynamic)
  for (int task = 0; task < shape.batch * shape.heads * parts; ++task) {
    const AttentionHead head{shape, task / parts};
    const Matrix k_transposed = Matrix::load(head.keys(at.kv), 0, shape.keys, width).transposed();
    const Matrix v = Matrix::load(head.values(at.kv), 0, shape.keys, width);
    for (int first = task % parts * kStrip; first < shape.queries; first += parts * kStrip) {
      const int count = std::min(kStrip, shape.queries - first);
      Matrix p = Matrix::load(head.queries(at.q), first, count, width) * k_transposed;
      for (int i = 0; i < count; ++i)
        at.log_sum_exp[head.place(first + i)] = softmax(p.row(i), score_scale_log2(width));
      (p * v).store(head.queries(at.out), first);
    }
  }
}

// Both are transposed, since a strip's Q and dO are cheaper to transpose than its P and dS.
struct KeyGradients {
  Matrix d_k;
  Matrix d_v;
};

// Writes dQ for every `parts`-th strip, and returns those strips' share of dK and dV.
template <class T>
KeyGradients backward_part(const AttentionHead& head, const AttentionPointers<T>& at, int part, int parts) {
  const AttentionShape& shape = head.shape;
  const int width = shape.head_width;
  const Matrix k = Matrix::load(head.keys(at.kv), 0, shape.keys, width);
  const Matrix k_transposed = k.transposed();
  const Matrix v_transposed = Matrix::load(head.values(at.kv), 0, shape.keys, width).transposed();
  KeyGradients sums{.d_k = {width, shape.keys}, .d_v = {width, shape.keys}};
  for (int first = part * kStrip; first < shape.queries; first += parts * kStrip) {
    const int count = std::min(kStrip, shape.queries - first);
    const Matrix q = Matrix::load(head.queries(at.q), first, count, width);
    const Matrix d_out = Matrix::load(head.queries(at.d_out), first, count, width);
    Matrix p = q * k_transposed;
    Matrix d_s = d_out * v_transposed;
    for (int i = 0; i < count; ++i) {
      softmax(p.row(i), score_scale_log2(width));
      softmax_backward(p.row(i), d_s.row(i), score_scale(width));
    }
    (d_s * k).store(head.queries(at.d_q), first);
    sums.d_k.add(q.transposed() * d_s);
    sums.d_v.add(d_out.transposed() * p);
  }
  return sums;
}

template <class T>
void backward(const AttentionShape& shape, const AttentionPointers<T>& at) {
  const int heads = shape.batch * shape.heads;
  const int parts = parts_per_head(shape);
  std::vector<KeyGradients> shares(heads * parts, {.d_k = {0, 0}, .d_v = {0, 0}});
#pragma omp parallel for schedule(dynamic)
  for (int task = 0; task < heads * parts; ++task) {
    shares[task] = backward_part({shape, task / parts}, at, task % parts, parts);
  }
#pragma omp parallel for
  for (int index = 0; index < heads; ++index) {
    KeyGradients& total = shares[index * parts];
    for (int part = 1; part < parts; ++part) {
      total.d_k.add(shares[index * parts + part].d_k);
      total.d_v.add(shares[index * parts + part].d_v);
    }
    const AttentionHead head{shape, index};
    total.d_k.transposed().store(head.keys(at.d_kv), 0);
    total.d_v.transposed().store(head.values(at.d_kv), 0);
  }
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
