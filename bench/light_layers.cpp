// The layers that memory bounds in the transformers, EfficientNet and the pyramids.
#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/base/error.h"
#include "kerf/kernels/conv/depthwise.h"
#include "kerf/kernels/elementwise/activation.h"
#include "kerf/kernels/elementwise/broadcast.h"
#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/kernels/norm/layer_norm.h"
#include "kerf/kernels/resample/average_pool.h"
#include "kerf/kernels/resample/max_pool.h"

#include "bench/operand.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

using Definition = std::function<double(int64_t)>;

// A layer from one map to another of its size.
struct Maps {
  Nhwc size;
  Compute compute;
  Operand x{size, compute.dtype, compute.device};
  Operand dy{size, compute.dtype, compute.device};
  Tensor result = unwritten(size, compute.dtype, compute.device);

  Trial trial(std::function<void()> run, const Definition& definition) const {
    return {std::move(run), [result = result, definition] { check_samples(result, result.dtype(), definition); }};
  }
  Tensor per_channel(float value) const { return constant(size.c, value, compute.device); }
  // Over the channels of the pixel that holds element `i`.
  double pixel_mean(int64_t i, const Definition& term) const {
    return mean_over(size.c, [&](int64_t c) { return term(i / size.c * size.c + c); });
  }
};

Trial layer_norm(const Maps& maps, bool backward) {
  const kernels::LayerNormArgs args{maps.x.tensor(), maps.per_channel(1), maps.per_channel(0)};
  const auto centred = [=](int64_t i) { return maps.x[i] - maps.pixel_mean(i, [&](int64_t j) { return maps.x[j]; }); };
  const auto deviation = [=](int64_t i) {
    return std::sqrt(maps.pixel_mean(i, [&](int64_t j) { return std::pow(centred(j), 2); }) + args.epsilon);
  };
  if (!backward) {
    return maps.trial([=] { kernels::layer_norm(args, maps.result); },
                      [=](int64_t i) { return centred(i) / deviation(i); });
  }
  const kernels::LayerNormSaved saved = kernels::layer_norm(args, Tensor::empty_like(maps.result));
  const auto both_gradients = [=, dgamma = maps.per_channel(0), dbeta = maps.per_channel(0)] {
    kernels::layer_norm_input_gradient(saved, {.y = maps.dy.tensor(), .x = {maps.result}});
    kernels::layer_norm_parameter_gradients(saved, maps.dy.tensor(), {dgamma}, {dbeta});
  };
  const auto definition = [=](int64_t i) {
    const double spread = deviation(i);
    const double shift = maps.pixel_mean(i, [&](int64_t j) { return maps.dy[j]; });
    const double slope = maps.pixel_mean(i, [&](int64_t j) { return maps.dy[j] * centred(j); }) / spread / spread;
    return (maps.dy[i] - shift - slope * centred(i)) / spread;
  };
  return maps.trial(both_gradients, definition);
}

// The backward pass gives both gradients, and the input's is checked.
Trial depthwise(const Maps& maps, int taps, bool backward) {
  const Nhwc size = maps.size;
  const Operand weights({taps, taps, size.c}, DType::f32, maps.compute.device);
  const kernels::DepthwiseOperands operands{padded_convolution(size, size.c, {.taps = taps}), maps.x.tensor(),
                                            weights.tensor()};
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, size);
    const int way = backward ? -1 : 1;
    double sum = 0;
    for (int tap = 0; tap < taps * taps; ++tap) {
      const int row = at.h + way * (tap / taps - taps / 2);
      const int column = at.w + way * (tap % taps - taps / 2);
      if (row < 0 || row >= size.h || column < 0 || column >= size.w) continue;
      sum += weights[tap * size.c + at.c] * (backward ? maps.dy : maps.x)[size.offset(at.n, row, column) + at.c];
    }
    return sum;
  };
  if (!backward) return maps.trial([=] { kernels::depthwise(operands, {}, maps.result); }, definition);
  const GradSink dweights{Tensor::empty_like(weights.tensor())};
  return maps.trial([=] { kernels::depthwise_backward(operands, maps.dy.tensor(), {maps.result}, dweights); },
                    definition);
}

struct Curve {
  const char* name;
  Activation activation;
  double (*value)(double);
};

constexpr Curve kCurves[] = {
    {"gelu", Activation::gelu, [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
    {"silu", Activation::silu, [](double x) { return x / (1 + std::exp(-x)); }},
    {"hardswish", Activation::hardswish, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }}};

Trial activation(const Maps& maps, Curve curve, bool backward) {
  if (!backward) {
    return maps.trial([=] { kernels::apply_activation(curve.activation, maps.x.tensor(), maps.result); },
                      [=](int64_t i) { return curve.value(maps.x[i]); });
  }
  constexpr double kStep = 1e-6;
  return maps.trial(
      [=] { kernels::activation_backward(curve.activation, maps.x.tensor(), maps.dy.tensor(), {maps.result}); },
      [=](int64_t i) { return maps.dy[i] * (curve.value(maps.x[i] + kStep) - curve.value(maps.x[i])) / kStep; });
}

// The second half of squeeze-excite. The first is a pool to one pixel.
Trial excite(const Maps& maps) {
  const Operand gates({maps.size.n, 1, 1, maps.size.c}, maps.compute.dtype, maps.compute.device);
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, maps.size);
    return maps.x[i] * gates[at.n * maps.size.c + at.c];
  };
  return maps.trial([=] { kernels::scale_channels(maps.x.tensor(), gates.tensor(), {maps.result}); }, definition);
}

// Which elements go is the kernel's choice. Those that stay must have doubled, and be about half.
Trial dropout(const Maps& maps) {
  const DropMask mask{.rate = 0.5f, .seed = Tensor::zeros({1}, DType::i64, maps.compute.device)};
  const auto check = [=] {
    const auto stays = [&](int64_t i) { return element(maps.result, i) != 0; };
    check_samples(maps.result, maps.compute.dtype, [&](int64_t i) { return stays(i) ? 2 * maps.x[i] : 0; });
    const double share = mean_over(std::min<int64_t>(maps.size.numel(), 1024), stays);
    require(std::abs(share - 0.5) < 0.1, "wrong result: a share of {:.2f} stays", share);
  };
  return {[=] { kernels::dropout(maps.x.tensor(), mask, {}, maps.result); }, check};
}

Trial average_pool(const Maps& maps, int bins) {
  const Nhwc size = maps.size;
  const Nhwc pooled{size.n, bins, bins, size.c};
  const Tensor y = unwritten(pooled, maps.compute.dtype, maps.compute.device);
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, pooled);
    const auto over_bin = [bins](int bin, int extent, const Definition& term) {
      const int first = bin * extent / bins;
      return mean_over(ceil_div((bin + 1) * extent, bins) - first, [&](int64_t k) { return term(first + k); });
    };
    return over_bin(at.h, size.h, [&](int64_t row) {
      return over_bin(at.w, size.w, [&](int64_t column) { return maps.x[size.offset(at.n, row, column) + at.c]; });
    });
  };
  return {[=] { kernels::average_pool(maps.x.tensor(), y); }, [=] { check_samples(y, y.dtype(), definition); }};
}

// ResNet's.
Trial max_pool(const Maps& maps) {
  constexpr PoolWindow kWindow{.size = 3, .stride = 2, .pad = 1};
  const Nhwc size = maps.size;
  const Nhwc pooled{size.n, kWindow.outputs(size.h), kWindow.outputs(size.w), size.c};
  const Tensor y = unwritten(pooled, maps.compute.dtype, maps.compute.device);
  const Tensor winners = Tensor::empty(pooled, DType::u8, maps.compute.device);
  const auto definition = [=](int64_t i) {
    const Nhwc at = locate(i, pooled);
    double largest = -1;
    for (int tap = 0; tap < 9; ++tap) {
      const int row = std::clamp(2 * at.h - 1 + tap / 3, 0, size.h - 1);
      const int column = std::clamp(2 * at.w - 1 + tap % 3, 0, size.w - 1);
      largest = std::max(largest, maps.x[size.offset(at.n, row, column) + at.c]);
    }
    return largest;
  };
  return {[=] { kernels::max_pool(maps.x.tensor(), kWindow, y, winners); },
          [=] { check_samples(y, y.dtype(), definition); }};
}

}  // namespace

std::vector<Row> light_layer_rows(const Sizes& sizes, Compute compute) {
  std::vector<Row> rows;
  const auto add = [&](const std::string& name, Nhwc size, double maps, const std::function<Trial(const Maps&)>& bind) {
    rows.push_back(map_row(name, size, maps * size.c * size_of(compute.dtype), [=] { return bind({size, compute}); }));
  };
  const auto map = [&](int shrink, int channels) { return sizes.map(kGlassBatch, shrink, channels); };
  for (const bool backward : {false, true}) {
    const std::string pass = backward ? "/backward" : "/forward";
    const int maps = backward ? 3 : 2;
    for (const Nhwc size : {map(4, 64), map(16, 320)}) {
      add("layer_norm" + pass, size, maps, [=](const Maps& in) { return layer_norm(in, backward); });
    }
    add("depthwise3" + pass, map(4, 192), maps, [=](const Maps& in) { return depthwise(in, 3, backward); });
    add("depthwise5" + pass, map(16, 816), maps, [=](const Maps& in) { return depthwise(in, 5, backward); });
    for (const Curve curve : kCurves) {
      add(curve.name + pass, map(4, 512), maps, [=](const Maps& in) { return activation(in, curve, backward); });
    }
  }
  add("excite", map(4, 192), 2, excite);
  add("dropout", map(8, 256), 2, dropout);
  add("average_pool1", map(4, 192), 1, [](const Maps& in) { return average_pool(in, 1); });
  add("average_pool6", map(8, 512), 1, [](const Maps& in) { return average_pool(in, 6); });
  add("max_pool", map(2, 64), 1.25 + 0.25 / size_of(compute.dtype), max_pool);
  return rows;
}

}  // namespace kerf::bench
