// A row for each attention of the `glass` workload, pass and listed implementation.
#include <memory>

#include <fmt/core.h>

#include "kerf/kernels/attention/attention_work.h"

#include "bench/attention_operands.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

using kernels::AttentionImplementation;
using kernels::AttentionProblem;
using kernels::AttentionShape;

struct AttentionEntry {
  int query_shrink;  // of the map of queries, against the image
  int key_shrink;
  int heads;
  int head_width;
};

// The four stages of PVT, and then those of the Trans4Trans head.
constexpr AttentionEntry kGlassAttention[] = {{4, 32, 1, 64}, {8, 32, 2, 64}, {16, 32, 5, 64}, {32, 32, 8, 64},
                                              {4, 16, 2, 32}, {8, 32, 2, 32}, {16, 64, 2, 32}, {32, 32, 2, 32}};

Trial prepare_attention(const AttentionProblem& problem, const AttentionImplementation& implementation, bool backward) {
  const auto in = std::make_shared<AttentionOperands>(AttentionOperands{problem});
  const AttentionShape shape = problem.shape;
  const auto fresh = [&](Nhwc size) { return unwritten(size, problem.dtype, problem.device); };
  const kernels::AttentionTensors tensors{
      .q = in->q.tensor(),
      .kv = in->kv.tensor(),
      .out = fresh(in->queries),
      .log_sum_exp = unwritten({shape.batch, shape.heads, shape.queries}, DType::f32, problem.device)};
  if (!backward) {
    const auto definition = [in](int64_t i) { return in->output(locate(i, in->queries)); };
    return {[=, &implementation] { implementation.forward(shape, tensors); },
            [=] { check_samples(tensors.out, problem.dtype, definition); }};
  }
  implementation.forward(shape, tensors);
  const kernels::AttentionGradients gradients{fresh(in->queries), fresh(in->keys), in->d_out.tensor()};
  const auto definition = [in](int64_t i) { return in->query_gradient(locate(i, in->queries)); };
  return {[=, &implementation] { implementation.backward(shape, tensors, gradients); },
          [=] { check_samples(gradients.q, problem.dtype, definition); }};
}

Row attention_row(const AttentionProblem& problem, const AttentionImplementation& implementation, bool backward) {
  const AttentionShape& shape = problem.shape;
  return {.name = fmt::format("attention/{}x{}x{}_h{}_d{}/{}/{}", shape.batch, shape.queries, shape.keys, shape.heads,
                              shape.head_width, backward ? "backward" : "forward", implementation.name),
          .work = kernels::work_of(problem, backward),
          .prepare = [=, &implementation] { return prepare_attention(problem, implementation, backward); }};
}

}  // namespace

std::vector<Row> attention_rows(const Sizes& sizes, Compute compute, bool every_implementation) {
  const auto tokens = [&](int shrink) { return static_cast<int>(sizes.map(kGlassBatch, shrink, 0).size().area()); };
  std::vector<Row> rows;
  for (const AttentionEntry& entry : kGlassAttention) {
    const AttentionProblem problem{{sizes.batch.value_or(kGlassBatch.images), tokens(entry.query_shrink),
                                    tokens(entry.key_shrink), entry.heads, entry.head_width},
                                   compute.dtype,
                                   compute.device};
    for (const AttentionImplementation& implementation : kernels::attention_implementations()) {
      if (!implementation.supports(problem)) continue;
      for (const bool backward : {false, true}) rows.push_back(attention_row(problem, implementation, backward));
      if (!every_implementation) break;
    }
  }
  return rows;
}

}  // namespace kerf::bench
