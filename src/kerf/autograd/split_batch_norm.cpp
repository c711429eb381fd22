#include "kerf/autograd/split_batch_norm.h"

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"

namespace kerf {
namespace {

struct BatchGroup {
  int index;
  int count;

  Tensor of(const Tensor& batch) const {
    if (!batch) return {};
    const int64_t first = batch.shape()[0] * index / count;
    return batch.slice(first, batch.shape()[0] * (index + 1) / count - first);
  }
  GradSink of(const GradSink& sink) const { return {of(sink.tensor), sink.accumulate}; }
  /// For a gradient to which every group adds.
  GradSink shared(const GradSink& sink) const { return {sink.tensor, sink.accumulate || index > 0}; }

  /// The groups move the running statistics in turn. These steps leave each an equal part of the `whole` momentum.
  float momentum(float whole) const {
    const float part = whole / static_cast<float>(count);
    return part / (1 - whole + part * static_cast<float>(index + 1));
  }
};

}  // namespace

Var split_batch_norm(const BatchNormInputs& inputs, const kernels::BatchNormArgs& args, int groups) {
  const auto& [x, gamma, beta, residual] = inputs;
  require(x.nhwc().n >= groups, "split_batch_norm: {} images cannot make {} groups", x.nhwc().n, groups);
  const Tensor y = Tensor::empty_like(x.value());
  std::vector<kernels::BatchNormSaved> saved;
  for (BatchGroup group{0, groups}; group.index < groups; ++group.index) {
    kernels::BatchNormArgs own = args;
    own.x = group.of(x.value());
    own.residual = group.of(residual.value());
    own.gamma = gamma.value();
    own.beta = beta.value();
    own.moments = {};  // they are the whole batch's
    own.momentum = group.momentum(args.momentum);
    saved.push_back(kernels::batch_norm(own, group.of(y)));
  }

  const auto backward = [saved, groups](const Tensor& dy, const GradSink& dx, const GradSink& dresidual,
                                        const GradSink& dgamma, const GradSink& dbeta) {
    for (BatchGroup group{0, groups}; group.index < groups; ++group.index) {
      kernels::batch_norm_backward(saved[group.index], group.of(dy),
                                   {group.of(dx), group.of(dresidual), group.shared(dgamma), group.shared(dbeta)});
    }
  };
  return record("split_batch_norm", y, {x, residual, gamma, beta}, backward);
}

}  // namespace kerf
