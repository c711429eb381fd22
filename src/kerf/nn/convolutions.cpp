#include "kerf/nn/convolutions.h"

#include "kerf/autograd/conv_ops.h"
#include "kerf/kernels/conv/depthwise.h"

namespace kerf::nn {

Weights::Weights(const Scope& scope, const Shape& shape, Layout layout, const ConvSpec& spec, int biases)
    : weight(&scope.declare("weight", {shape, spec.weight_init(), layout})),
      bias(spec.bias ? &scope.declare("bias", {{biases}, spec.bias_init()}) : nullptr) {}

Linear::Linear(const Scope& scope, int in, int out, ConvInit init, bool bias)
    : weights_(scope, {out, in}, Layout::filter, {.in = in, .out = out, .kernel = 1, .bias = bias, .init = init}, out) {
}

Var Linear::operator()(const Var& x) const { return conv2d(x, weights_.weight->var(), weights_.bias_var(), {}); }

DepthwiseConv2d::DepthwiseConv2d(const Scope& scope, const ConvSpec& spec)
    : options_(spec.options()),
      weights_(scope, {spec.in, 1, spec.kernel, spec.kernel}, Layout::depthwise,
               {.in = 1, .out = 1, .kernel = spec.kernel, .bias = spec.bias, .init = spec.init}, spec.in) {}

Var DepthwiseConv2d::operator()(const Var& x) const {
  return depthwise_conv2d(x, weights_.weight->var(), weights_.bias_var(), options_);
}

Var DepthwiseNorm::operator()(const Var& x) const {
  if (!norm_.can_be_folded()) return norm_(conv_(x));
  const Folded<> folded = folded_.get([&] {
    return Folded<>{kernels::folded_depthwise_filters(norm_.folded(), conv_.weights_.weight->master()),
                    kernels::folded_bias(norm_.folded(), conv_.weights_.bias_var().value())};
  });
  const kernels::ConvShape shape = conv_.options_.depthwise_shape(x.nhwc(), folded.filters.nhwc());
  const Tensor y = x.new_tensor(shape.output());
  kernels::depthwise({shape, x.value(), folded.filters}, {.bias = folded.bias, .activation = norm_.activation()}, y);
  return y;
}

// PyTorch stores and draws the weights as those of the convolution in the other direction.
TransposedConv2d::TransposedConv2d(const Scope& scope, int in, int out, int factor)
    : weights_(scope, {in, out, factor, factor}, Layout::filter, {.in = out, .out = in, .kernel = factor, .bias = true},
               out) {}

Var TransposedConv2d::operator()(const Var& x) const {
  return transposed_conv2d(x, weights_.weight->var(), weights_.bias_var());
}

}  // namespace kerf::nn
