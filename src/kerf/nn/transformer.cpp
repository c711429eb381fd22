#include "kerf/nn/transformer.h"

#include "kerf/base/error.h"
#include "kerf/tensor/labels.h"

namespace kerf::nn {

LayerNorm::LayerNorm(const Scope& scope, int channels, float epsilon)
    : gamma_(&scope.declare("weight", {{channels}, constant(1)})),
      beta_(&scope.declare("bias", {{channels}, constant(0)})),
      epsilon_(epsilon) {
  require(channels % kChannelMultiple == 0, "LayerNorm: expected channels in multiples of {}, got {}", kChannelMultiple,
          channels);
}

Var LayerNorm::operator()(const Var& x) const { return layer_norm(x, gamma_->var(), beta_->var(), epsilon_); }

SumAndNorm LayerNorm::operator()(const PendingSum& x) const {
  return sum_and_layer_norm(x, gamma_->var(), beta_->var(), epsilon_);
}

ReducedAttention::ReducedAttention(const Scope& scope, const TransformerSpec& spec)
    : heads_(spec.heads),
      reduction_(spec.reduction),
      query_(scope / "q", spec.width, spec.width, spec.linear_init, spec.query_key_value_bias),
      key_value_(scope / "kv", spec.width, 2 * spec.width, spec.linear_init, spec.query_key_value_bias),
      output_(scope / "proj", spec.width, spec.width, spec.linear_init) {
  if (reduction_ == 1) return;
  shrink_.emplace(scope / "sr", ConvSpec{.in = spec.width,
                                         .out = spec.width,
                                         .kernel = reduction_,
                                         .stride = reduction_,
                                         .pad = 0,
                                         .bias = true,
                                         .init = spec.conv_init});
  shrunk_norm_.emplace(scope / "norm", spec.width);
}

Var ReducedAttention::operator()(const Var& x) const {
  const Var queries = query_(x);
  return output_(attention(queries, key_value_(reduce(x)), heads_));
}

Var ReducedAttention::reduce(const Var& x) const {
  if (!shrink_) return x;
  // A map that is smaller than the filter would leave no key, so it is padded.
  const Var whole = place(x, {x.size().at_least(reduction_), x.nhwc().c});
  return (*shrunk_norm_)((*shrink_)(whole));
}

FeedForward::FeedForward(const Scope& scope, const TransformerSpec& spec)
    : activation_(spec.activation),
      widen_(scope / "fc1", spec.width, spec.width * spec.expansion, spec.linear_init),
      narrow_(scope / "fc2", spec.width * spec.expansion, spec.width, spec.linear_init) {
  if (!spec.mixes_neighbours) return;
  mix_.emplace(scope / "dwconv" / "dwconv",
               ConvSpec{.in = spec.width * spec.expansion, .bias = true, .init = spec.conv_init});
}

Var FeedForward::operator()(const Var& x) const {
  const Var wide = mix_ ? (*mix_)(widen_(x)) : widen_(x);
  return narrow_(activate(wide, activation_));
}

TransformerBlock::TransformerBlock(const Scope& scope, const TransformerSpec& spec)
    : attention_norm_(scope / "norm1", spec.width, LayerNorm::kBlockEpsilon),
      attention_(scope / "attn", spec),
      attention_path_(scope / "attn", spec.drop_path, DropUnit::image),
      feed_forward_norm_(scope / "norm2", spec.width, LayerNorm::kBlockEpsilon),
      feed_forward_(scope / "mlp", spec),
      feed_forward_path_(scope / "mlp", spec.drop_path, DropUnit::image) {}

PendingSum TransformerBlock::operator()(const PendingSum& input) const {
  const SumAndNorm x = attention_norm_(input);
  const SumAndNorm attended = feed_forward_norm_(PendingSum{x.sum, attention_(x.normalized), attention_path_.mask()});
  return {attended.sum, feed_forward_(attended.normalized), feed_forward_path_.mask()};
}

}  // namespace kerf::nn
