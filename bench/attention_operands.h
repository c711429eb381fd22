#pragma once

#include <cmath>
#include <numeric>
#include <vector>

#include "kerf/kernels/attention/attention.h"

#include "bench/operand.h"

namespace kerf::bench {

/// The operands, and the definition of the results for any one query. Those of the keys need every query, which is too
/// slow here; the tests check them.
struct AttentionOperands {
  kernels::AttentionProblem problem;
  kernels::AttentionShape shape = problem.shape;
  Nhwc queries{shape.batch, 1, shape.queries, shape.heads * shape.head_width};
  Nhwc keys{shape.batch, 1, shape.keys, 2 * queries.c};
  Operand q{queries, problem.dtype, problem.device};
  Operand kv{keys, problem.dtype, problem.device};
  Operand d_out{queries, problem.dtype, problem.device};

  double scale() const { return 1 / std::sqrt(shape.head_width); }

  // For each key: one head of a query's row in `left`, times that head of K (half 0) or V (half 1).
  std::vector<double> products(const Operand& left, Nhwc at, int half) const {
    const int first = at.c / shape.head_width * shape.head_width;
    std::vector<double> sums(shape.keys);
    for (int key = 0; key < shape.keys; ++key) {
      for (int c = first; c < first + shape.head_width; ++c) {
        sums[key] += left[queries.offset(at.n, 0, at.w) + c] * kv[keys.offset(at.n, 0, key) + half * queries.c + c];
      }
    }
    return sums;
  }

  std::vector<double> probabilities(Nhwc at) const {
    std::vector<double> p = products(q, at, 0);
    for (double& score : p) score = std::exp(score * scale());
    const double total = std::reduce(p.begin(), p.end());
    for (double& share : p) share /= total;
    return p;
  }

  double mix(const std::vector<double>& weights, Nhwc at, int half) const {
    double sum = 0;
    for (int key = 0; key < shape.keys; ++key)
      sum += weights[key] * kv[keys.offset(at.n, 0, key) + half * queries.c + at.c];
    return sum;
  }

  double output(Nhwc at) const { return mix(probabilities(at), at, 1); }

  double query_gradient(Nhwc at) const {
    const std::vector<double> p = probabilities(at);
    std::vector<double> slopes = products(d_out, at, 1);
    const double delta = std::inner_product(p.begin(), p.end(), slopes.begin(), 0.0);
    for (int key = 0; key < shape.keys; ++key) slopes[key] = p[key] * (slopes[key] - delta);
    return mix(slopes, at, 0) * scale();
  }
};

}  // namespace kerf::bench
