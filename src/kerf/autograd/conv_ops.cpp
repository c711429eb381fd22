#include "kerf/autograd/conv_ops.h"

#include "kerf/autograd/overwritten.h"
#include "kerf/autograd/pending_norm.h"
#include "kerf/autograd/side_work.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/depthwise.h"
#include "kerf/kernels/conv/doubled.h"
#include "kerf/kernels/elementwise/broadcast.h"

namespace kerf {

using kernels::ConvPass;

namespace {

Tensor filter_gradient(const kernels::ConvShape& shape, const Tensor& x, const Tensor& y) {
  Tensor gradient = Tensor::empty(shape.weights(), DType::f32, x.device());
  kernels::convolve(ConvPass::weight_gradient, shape, {.x = x, .weights = gradient, .y = y});
  return gradient;
}

}  // namespace

kernels::ConvShape ConvOptions::depthwise_shape(Nhwc input, Nhwc weights) const {
  require(weights.c == input.c, "depthwise_conv2d: {} filters for {} channels", weights.c, input.c);
  weights.n = weights.c;
  return shape(input, weights);
}

Var depthwise_conv2d(const Var& x, const Var& weights, const Var& bias, const ConvOptions& options) {
  const kernels::DepthwiseOperands operands{options.depthwise_shape(x.nhwc(), weights.nhwc()), x.value(),
                                            weights.value()};
  const Tensor y = x.new_tensor(operands.shape.output());
  kernels::depthwise(operands, {.bias = bias.value()}, y);

  const auto backward = [operands](const Tensor& dy, const GradSink& dx, const GradSink& dw, const GradSink& dbias) {
    const auto parameter_gradients = [operands, dy, dw, dbias] {
      kernels::depthwise_backward(operands, dy, {}, dw);
      kernels::sum_pixels_into(dbias, dy);
    };
    run_beside({{dw, dbias}, operands.x.byte_count() + dy.byte_count(), parameter_gradients});
    kernels::depthwise_backward(operands, dy, dx, {});
  };
  return record({"depthwise_conv2d", options}, y, {x, weights, bias}, backward);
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

Var doubled_conv2d(const Var& small, const Var& skip, const Var& weights) {
  const kernels::DoubledOperands operands{
      small.value(), skip.value(), kernels::split_filters(weights.value(), small.nhwc().c, small.value().dtype())};

  const auto backward = [small = KeptValue(small), skip = KeptValue(skip), filters = operands.filters,
                         shrinking = operands.shrinking_shape(),
                         skip_shape = skip ? operands.skip_shape() : kernels::ConvShape{}](
                            const Tensor& dy, const GradSink& dsmall, const GradSink& dskip, const GradSink& dw) {
    const auto weight_gradient = [=] {
      kernels::DoubledFilters gradients{.spread = filter_gradient(shrinking, dy, small.get())};
      if (filters.skip) gradients.skip = filter_gradient(skip_shape, skip.get(), dy);
      kernels::join_filter_gradients(gradients, dw);
    };
    run_beside({{dw}, small.byte_count() + skip.byte_count() + dy.byte_count(), weight_gradient});
    if (dsmall) {
      const Overwritten fresh(dsmall);
      kernels::convolve(ConvPass::forward, shrinking, {.x = dy, .weights = filters.spread, .y = fresh.tensor()});
      fresh.deliver();
    }
    if (dskip) {
      kernels::convolve(ConvPass::input_gradient, skip_shape,
                        {.x = dskip.tensor, .weights = filters.skip, .y = dy, .accumulate = dskip.accumulate});
    }
  };
  return record("doubled_conv2d", kernels::convolve_doubled(operands), {small, skip, weights}, backward);
}

}  // namespace kerf
