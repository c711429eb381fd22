#include "kerf/nn/layers.h"

#include <cmath>

#include "kerf/autograd/fusion.h"
#include "kerf/autograd/split_batch_norm.h"
#include "kerf/autograd/tape.h"
#include "kerf/tensor/ranks.h"

namespace kerf::nn {
namespace {

/// Absent unless the mode pools.
Tensor statistics_pool(const Mode& mode, const Parameter& running_mean) {
  if (mode.batch_norm_pools == nullptr) return {};
  Tensor& pool = (*mode.batch_norm_pools)[running_mean.name()];
  const Tensor& means = running_mean.var().value();
  if (!pool) pool = Tensor::zeros({means.numel(), sizeof(kernels::PooledMoments)}, DType::u8, means.device());
  return pool;
}

}  // namespace

Init ConvSpec::weight_init() const {
  const double fan_in = in * kernel * kernel;
  const double fan_out = out * kernel * kernel;
  switch (init) {
    case ConvInit::he_normal:
      return normal(std::sqrt(2 / fan_out));
    case ConvInit::he_uniform:
      return uniform(std::sqrt(6 / fan_in));
    case ConvInit::xavier_uniform:
      return uniform(std::sqrt(6 / (fan_in + fan_out)));
    case ConvInit::small_normal:
      return normal(0.02);
    default:
      return uniform(1 / std::sqrt(fan_in));
  }
}

Init ConvSpec::bias_init() const { return init == ConvInit::torch_default ? weight_init() : constant(0); }

Conv2d::Conv2d(const Scope& scope, const ConvSpec& spec)
    : options_(spec.options()),
      weight_(&scope.declare("weight",
                             {{spec.out, spec.in, spec.kernel, spec.kernel}, spec.weight_init(), Layout::filter})),
      bias_(spec.bias ? &scope.declare("bias", {{spec.out}, spec.bias_init()}) : nullptr) {}

Var Conv2d::operator()(const Var& x, Tensor* moments) const {
  return conv2d(x, weight_->var(), bias_ != nullptr ? bias_->var() : Var(), options_, moments);
}

BatchNorm::BatchNorm(const Scope& scope, int channels, const BatchNormSpec& spec)
    : spec_(spec),
      mode_(&scope.mode()),
      gamma_(&scope.declare("weight", {{channels}, constant(1)})),
      beta_(&scope.declare("bias", {.shape = {channels}, .init = constant(0), .is_buffer = !spec.learns_shift})),
      running_mean_(&scope.declare("running_mean", {.shape = {channels}, .init = constant(0), .is_buffer = true})),
      running_variance_(&scope.declare("running_var", {.shape = {channels}, .init = constant(1), .is_buffer = true})) {}

Var BatchNorm::operator()(const Var& x, const Var& residual, const Tensor& moments) const {
  if (uses_batch_statistics()) advance_revision();  // the running statistics are about to move
  const int groups = uses_batch_statistics() ? mode_->batch_norm_groups : 1;
  const Tensor pool = statistics_pool(*mode_, *running_mean_);
  const bool spans_ranks = ranks::are_joined() && !mode_->has_local_batch_norm;
  const int images = x.nhwc().n / groups * (spans_ranks ? ranks::count() : 1);
  // One value has no variance. A batch of one image comes to that after a global pool.
  const bool has_spread = pool || images * x.size().area() > 1;
  const BatchNormInputs inputs{.x = x, .gamma = gamma_->var(), .beta = beta_->var(), .residual = residual};
  const kernels::BatchNormArgs args{.running_mean = running_mean_->var().value(),
                                    .running_variance = running_variance_->var().value(),
                                    .moments = moments,
                                    .uses_batch_statistics = uses_batch_statistics() && has_spread,
                                    .spans_ranks = spans_ranks,
                                    .pool = pool,
                                    .activation = spec_.activation,
                                    .epsilon = spec_.epsilon,
                                    .momentum = spec_.momentum};
  return groups > 1 ? split_batch_norm(inputs, args, groups) : batch_norm(inputs, args);
}

bool BatchNorm::can_be_folded() const { return may_fuse() && !uses_batch_statistics() && !Tape::is_recording(); }

kernels::FoldedNorm BatchNorm::folded() const {
  return {gamma_->master(), beta_->master(), running_mean_->master(), running_variance_->master(), spec_.epsilon};
}

}  // namespace kerf::nn
