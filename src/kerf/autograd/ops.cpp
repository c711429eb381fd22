// Each operation checks its inputs, runs its kernel, and records the backward pass. What that closure captures is all
// that stays in memory.
#include "kerf/autograd/ops.h"

#include "kerf/autograd/fusion.h"
#include "kerf/autograd/overwritten.h"
#include "kerf/autograd/pending_norm.h"
#include "kerf/autograd/side_work.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

using kernels::ConvPass;

void expect_same_shape(std::string_view operation, const Var& a, const Var& b) {
  if (a.value().shape() == b.value().shape()) return;
  fail("{}: expected one shape, got {} and {}", operation, a.value().shape().text(), b.value().shape().text());
}

Var pending_batch_norm(const BatchNormInputs& inputs, const kernels::BatchNormArgs& args) {
  const auto pending = std::make_shared<PendingNorm>(kernels::prepare_batch_norm(args));
  const auto backward = [saved = pending->saved(), sums = pending->gradient_sums()](const Tensor& dy,
                                                                                    const auto&... sinks) {
    kernels::batch_norm_backward(saved, dy, {sinks...}, *sums);
  };
  // The tape needs only a tensor like the result, for its gradient.
  const Var stand_in = record("batch_norm", args.x, {inputs.x, inputs.residual, inputs.gamma, inputs.beta}, backward);
  return {pending, stand_in.gradient()};
}

}  // namespace

Var add(const Var& a, const Var& b, float factor) {
  expect_same_shape("add", a, b);
  const Tensor sum = Tensor::empty_like(a.value());
  kernels::add(a.value(), b.value(), factor, sum);
  return record({"add", factor}, sum, {a, b}, [factor](const Tensor& dy, const GradSink& da, const GradSink& db) {
    kernels::scale_into(da, dy);
    kernels::scale_into(db, dy, factor);
  });
}

kernels::ConvShape ConvOptions::shape(Nhwc input, Nhwc weights) const {
  if (input.c != weights.c || input.c % kChannelMultiple != 0 || weights.n % kChannelMultiple != 0) {
    fail("conv2d: expected equal channels, and channels and filters in multiples of {}; got input {} and weights {}",
         kChannelMultiple, Shape(input).text(), Shape(weights).text());
  }
  const auto axis = [&](int size, int taps) {
    require(size + 2 * pad + extra_pad > dilation * (taps - 1),
            "the image is too small for this model: a filter of {} taps meets a map of {}x{}", taps, input.h, input.w);
    return kernels::ConvAxis{size, taps, stride, pad, dilation, extra_pad};
  };
  return {input.n, input.c, weights.n, axis(input.h, weights.h), axis(input.w, weights.w), filled_channels};
}

Var conv2d(const Var& x, const Var& weights, const Var& bias, const ConvOptions& options, Tensor* moments) {
  const kernels::ConvShape shape = options.shape(x.nhwc(), weights.nhwc());
  const ConvInput input(x, shape);
  const Tensor y = x.new_tensor(shape.output());
  kernels::convolve(ConvPass::forward, shape,
                    {.x = input.for_forward(x),
                     .weights = weights.value(),
                     .y = y,
                     .epilogue = {.bias = bias.value()},
                     .moments = moments,
                     .pending = input.pending()});

  const auto backward = [shape, input, weights = weights.value()](const Tensor& dy, const GradSink& dx,
                                                                  const GradSink& dw, const GradSink& dbias) {
    const auto parameter_gradients = [shape, input, dy, dw, dbias] {
      if (dw) {
        const Overwritten fresh(dw);  // weights are rarely used twice
        kernels::convolve(ConvPass::weight_gradient, shape,
                          {.x = input.for_backward(), .weights = fresh.tensor(), .y = dy, .pending = input.pending()});
        fresh.deliver();
      }
      kernels::sum_pixels_into(dbias, dy);
    };
    run_beside({{dw, dbias}, input.byte_count() + dy.byte_count(), parameter_gradients});
    if (dx) {
      kernels::convolve(ConvPass::input_gradient, shape,
                        {.x = dx.tensor,
                         .weights = weights,
                         .y = dy,
                         .accumulate = dx.accumulate,
                         .moments = input.gradient_sums(dx),
                         .pending = input.pending()});
    }
  };
  return record({"conv2d", options}, y, {x, weights, bias}, backward);
}

Var batch_norm(const BatchNormInputs& inputs, kernels::BatchNormArgs args) {
  const auto& [x, gamma, beta, residual] = inputs;
  if (residual) expect_same_shape("batch_norm", x, residual);
  require(gamma.value().numel() == x.value().shape()[-1], "batch_norm: {} scales for {} channels",
          gamma.value().numel(), x.value().shape()[-1]);
  args.x = x.value();
  args.residual = residual.value();
  args.gamma = gamma.value();
  args.beta = beta.value();
  if (PendingNorm::is_worthwhile(args)) return pending_batch_norm(inputs, args);
  const Tensor y = Tensor::empty_like(args.x);
  return record({"batch_norm", args}, y, {x, residual, gamma, beta},
                [saved = kernels::batch_norm(args, y)](const Tensor& dy, const auto&... sinks) {
                  kernels::batch_norm_backward(saved, dy, {sinks...});
                });
}

Var max_pool(const Var& x, PoolWindow window) {
  const Nhwc input = x.nhwc();
  require(std::min(input.h, input.w) + 2 * window.pad >= window.size,
          "the image is too small for this model: a pool of {} pixels meets a map of {}x{}", window.size, input.h,
          input.w);
  const Tensor y = x.new_tensor(Nhwc{input.n, window.outputs(input.h), window.outputs(input.w), input.c});
  const Tensor winners = Tape::is_recording() ? Tensor::empty(y.shape(), DType::u8, y.device()) : Tensor();
  kernels::max_pool(x.value(), window, y, winners);
  return record({"max_pool", window}, y, {x}, [winners, window](const Tensor& dy, const GradSink& dx) {
    kernels::max_pool_backward(dy, winners, window, dx);
  });
}

Var resize_concat(const std::vector<Var>& maps, MapSize size, Interpolation interpolation) {
  Nhwc output{maps.front().nhwc().n, size.height, size.width, 0};
  std::vector<int> first_channels;
  for (const Var& map : maps) {
    require(map.nhwc().n == output.n, "resize_concat: batches of {} and {}", output.n, map.nhwc().n);
    first_channels.push_back(std::exchange(output.c, output.c + map.nhwc().c));
  }
  const Tensor y = maps.front().new_tensor(output);
  for (size_t i = 0; i < maps.size(); ++i) kernels::resize(maps[i].value(), interpolation, y, first_channels[i]);

  return Tape::record({"resize_concat", ResizeOptions{size, interpolation}}, y, maps,
                      [first_channels, interpolation](const Tensor& dy, std::span<const GradSink> sinks) {
                        for (size_t i = 0; i < sinks.size(); ++i) {
                          kernels::resize_backward(dy, interpolation, sinks[i], first_channels[i]);
                        }
                      });
}

Var resize(const Var& x, MapSize size, Interpolation interpolation) {
  return x.size() == size && !Trace::is_active() ? x : resize_concat({x}, size, interpolation);
}

Var PendingResize::resized() const {
  const bool is_own_size = size.origin == map.size().origin && size.divisor == 1 && size.least == 0;
  return is_own_size ? map : resize(map, size, interpolation);
}

// Resizing is separable. Only the height is done beforehand, which at stride 8 stores an eighth of the logits.
Var segmentation_loss(const PendingResize& logits, const Tensor& labels, const LossOptions& options) {
  require(logits.size == labels.nhwc().size(), "loss: logits of {}x{} do not fit labels {}", logits.size.height,
          logits.size.width, labels.shape().text());
  // On a CPU, blending each pixel anew in every pass costs more than the memory saves.
  const bool stretches = may_fuse() && labels.device() == Device::cuda;
  const int stored_width = stretches ? logits.map.size().width : logits.size.width;
  const Var rows = resize(logits.map, {logits.size.height, stored_width}, logits.interpolation);
  const kernels::Loss loss = kernels::segmentation_loss(rows.value(), labels, options, logits.interpolation);
  return record("segmentation_loss", loss.value, {rows}, [loss](const Tensor& dloss, const GradSink& dlogits) {
    kernels::segmentation_loss_backward(loss, dloss, dlogits);
  });
}

}  // namespace kerf
