#include "kerf/kernels/attention/attention.h"

#include <algorithm>
#include <limits>

#include "kerf/base/error.h"
#include "kerf/kernels/attention/attention_work.h"
#include "kerf/kernels/attention/implementations.h"
#include "kerf/kernels/timeline/timeline.h"

namespace kerf::kernels {
namespace {

AttentionProblem problem_of(const Tensor& q, const Tensor& kv, int heads) {
  const Nhwc queries = q.nhwc();
  const Nhwc keys = kv.nhwc();
  require(keys.n == queries.n && keys.c == 2 * queries.c,
          "attention: queries {} need keys and values with as many images and twice the channels, not {}",
          q.shape().text(), kv.shape().text());
  require(queries.c == heads * 32 || queries.c == heads * 64,
          "attention: a head must be 32 or 64 channels wide, but {} heads share {}", heads, queries.c);
  require(q.numel() > 0 && kv.numel() > 0, "attention: there are no tokens in {} or {}", q.shape().text(),
          kv.shape().text());
  require(std::max(q.numel(), kv.numel()) <= std::numeric_limits<int>::max(),
          "attention: {} or {} has 2^31 elements or more; use a smaller batch or image", q.shape().text(),
          kv.shape().text());
  return {.shape = {.batch = queries.n,
                    .queries = queries.h * queries.w,
                    .keys = keys.h * keys.w,
                    .heads = heads,
                    .head_width = queries.c / heads},
          .dtype = q.dtype(),
          .device = q.device()};
}

const AttentionImplementation& choose(const AttentionProblem& problem, bool is_backward) {
  const std::vector<AttentionImplementation>& all = attention_implementations();
  const auto found = std::ranges::find_if(all, [&](const auto& one) { return one.supports(problem); });
  require(found != all.end(), "attention: no kernel in this build runs on {}", describe(problem.device));
  if (Timeline* timeline = Timeline::active()) timeline->add_matrix_work(found->name, work_of(problem, is_backward));
  return *found;
}

}  // namespace

const std::vector<AttentionImplementation>& attention_implementations() {
  static const std::vector<AttentionImplementation> all = [] {
    std::vector<AttentionImplementation> list;
    for (const auto& family : {mma_attention(), plain_cuda_attention(), cpu_attention()}) {
      list.insert(list.end(), family.begin(), family.end());
    }
    return list;
  }();
  return all;
}

AttentionTensors attend(const Tensor& q, const Tensor& kv, int heads) {
  const AttentionProblem problem = problem_of(q, kv, heads);
  const AttentionShape& shape = problem.shape;
  AttentionTensors tensors{.q = q,
                           .kv = kv,
                           .out = Tensor::empty_like(q),
                           .log_sum_exp = Tensor::empty({shape.batch, heads, shape.queries}, DType::f32, q.device())};
  choose(problem, /*is_backward=*/false).forward(shape, tensors);
  return tensors;
}

void attend_backward(const AttentionTensors& tensors, const AttentionGradients& gradients) {
  const AttentionProblem problem = problem_of(tensors.q, tensors.kv, static_cast<int>(tensors.log_sum_exp.shape()[1]));
  choose(problem, /*is_backward=*/true).backward(problem.shape, tensors, gradients);
}

}  // namespace kerf::kernels
