// The layers with a filter, besides Conv2d.
#pragma once

#include "kerf/nn/layers.h"

namespace kerf::nn {

/// A layer's weights and its optional bias.
struct Weights {
  const Parameter* weight;
  const Parameter* bias;

  /// `spec` tells how they start, and whether there is a bias, of `biases` values.
  Weights(const Scope& scope, const Shape& shape, Layout layout, const ConvSpec& spec, int biases);

  Var bias_var() const { return bias != nullptr ? bias->var() : Var(); }
};

/// A 1x1 convolution whose weights are a matrix, as in torch.nn.Linear.
class Linear {
 public:
  Linear(const Scope& scope, int in, int out, ConvInit init, bool bias = true);

  Var operator()(const Var& x) const;

 private:
  Weights weights_;
};

/// Filters each of `spec.in` channels by itself. `spec.out` is not used.
class DepthwiseConv2d {
 public:
  DepthwiseConv2d(const Scope& scope, const ConvSpec& spec);

  Var operator()(const Var& x) const;

 private:
  friend class DepthwiseNorm;

  ConvOptions options_;
  Weights weights_;
};

/// activation(BatchNorm(depthwise convolution(x)))
class DepthwiseNorm {
 public:
  DepthwiseNorm(const Scope& conv_scope, const Scope& norm_scope, const ConvSpec& conv, const BatchNormSpec& norm)
      : conv_(conv_scope, conv), norm_(norm_scope, conv.in, norm) {}

  Var operator()(const Var& x) const;

 private:
  DepthwiseConv2d conv_;
  BatchNorm norm_;
  Derived<Folded<>> folded_;
};

/// Grows a map `factor` times, with a filter of that size and a bias.
class TransposedConv2d {
 public:
  TransposedConv2d(const Scope& scope, int in, int out, int factor);

  Var operator()(const Var& x) const;

 private:
  Weights weights_;
};

}  // namespace kerf::nn
