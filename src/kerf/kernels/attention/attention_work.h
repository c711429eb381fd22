#pragma once

#include "kerf/kernels/attention/attention.h"
#include "kerf/kernels/timeline/work.h"

namespace kerf::kernels {

inline Work work_of(const AttentionProblem& problem, bool is_backward) {
  const AttentionShape& shape = problem.shape;
  const double channels = shape.batch * shape.heads * shape.head_width;
  const int products = is_backward ? 5 : 2;
  const int maps = is_backward ? 4 : 2;  // as large as the queries, and as many as large as the keys
  return {.flops = 2 * products * channels * shape.queries * shape.keys,
          .bytes = maps * channels * (shape.queries + shape.keys) * static_cast<double>(size_of(problem.dtype))};
}

}  // namespace kerf::kernels
