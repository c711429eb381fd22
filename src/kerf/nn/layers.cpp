#include "kerf/nn/layers.h"

#include <cmath>

namespace kerf::nn {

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
      beta_(&scope.declare("bias", {{channels}, constant(0)})),
      running_mean_(&scope.declare("running_mean", {.shape = {channels}, .init = constant(0), .is_buffer = true})),
      running_variance_(&scope.declare("running_var", {.shape = {channels}, .init = constant(1), .is_buffer = true})) {}

Var BatchNorm::operator()(const Var& x, const Var& residual, const Tensor& moments) const {
  // One value has no variance. A batch of one image comes to that after a global pool.
  const bool has_spread = x.nhwc().pixels() > 1;
  return batch_norm({.x = x, .gamma = gamma_->var(), .beta = beta_->var(), .residual = residual},
                    {.running_mean = running_mean_->var().value(),
                     .running_variance = running_variance_->var().value(),
                     .moments = moments,
                     .uses_batch_statistics = uses_batch_statistics() && has_spread,
                     .activation = spec_.activation,
                     .epsilon = spec_.epsilon,
                     .momentum = spec_.momentum});
}

Var ConvNorm::operator()(const Var& x, const Var& residual) const {
  Tensor moments;
  const Var raw = conv_(x, norm_.uses_batch_statistics() ? &moments : nullptr);
  return norm_(raw, residual, moments);
}

}  // namespace kerf::nn
