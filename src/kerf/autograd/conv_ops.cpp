#include "kerf/autograd/conv_ops.h"

#include "kerf/autograd/overwritten.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/conv/depthwise.h"
#include "kerf/kernels/elementwise/broadcast.h"

namespace kerf {

using kernels::ConvPass;

Var depthwise_conv2d(const Var& x, const Var& weights, const Var& bias, const ConvOptions& options) {
  Nhwc filters = weights.nhwc();
  require(filters.c == x.nhwc().c, "depthwise_conv2d: {} filters for {} channels", filters.c, x.nhwc().c);
  filters.n = filters.c;
  const kernels::DepthwiseOperands operands{options.shape(x.nhwc(), filters), x.value(), weights.value()};
  const Tensor y = x.new_tensor(operands.shape.output());
  kernels::depthwise(operands, bias.value(), y);
  return record({"depthwise_conv2d", options}, y, {x, weights, bias},
                [operands](const Tensor& dy, const GradSink& dx, const GradSink& dw, const GradSink& dbias) {
                  kernels::depthwise_backward(operands, dy, dx, dw);
                  kernels::sum_pixels_into(dbias, dy);
                });
}

// It is the input gradient of the convolution that takes the result back to x's shape, and the other way round.
Var transposed_conv2d(const Var& x, const Var& weights, const Var& bias) {
  const Nhwc input = x.nhwc();
  const Nhwc filters = weights.nhwc();
  const Nhwc output{input.n, input.h * filters.h, input.w * filters.h, filters.c};
  const kernels::ConvShape shrinking = ConvOptions{.stride = filters.h}.shape(output, filters);
  if (shrinking.output() != input) {
    fail("transposed_conv2d: weights {} do not fit input {}", weights.value().shape().text(), x.value().shape().text());
  }
  const Tensor y = x.new_tensor(output);
  kernels::convolve(ConvPass::input_gradient, shrinking, {.x = y, .weights = weights.value(), .y = x.value()});
  kernels::add_repeated(y, bias.value(), y);

  const auto backward = [shrinking, x = x.value(), weights = weights.value()](
                            const Tensor& dy, const GradSink& dx, const GradSink& dw, const GradSink& dbias) {
    if (dx) {
      const Overwritten fresh(dx);
      kernels::convolve(ConvPass::forward, shrinking, {.x = dy, .weights = weights, .y = fresh.tensor()});
      fresh.deliver();
    }
    if (dw) {
      const Overwritten fresh(dw);
      kernels::convolve(ConvPass::weight_gradient, shrinking, {.x = dy, .weights = fresh.tensor(), .y = x});
      fresh.deliver();
    }
    kernels::sum_pixels_into(dbias, dy);
  };
  return record("transposed_conv2d", y, {x, weights, bias}, backward);
}

}  // namespace kerf
