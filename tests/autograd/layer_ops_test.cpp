// The operations of EfficientNet, DeepLab, PSPNet and the transformers, against their definitions.
#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>
#include <set>

#include <gmock/gmock.h>

#include "kerf/autograd/conv_ops.h"
#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/token_ops.h"
#include "kerf/tensor/graph.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

using testing::HasSubstr;

constexpr Nhwc kRagged{2, 5, 7, 24};

double logistic(double x) { return 1 / (1 + std::exp(-x)); }

Tensor random_f32(const Shape& shape, Device device, uint64_t seed) {
  return random_tensor(shape, {device, DType::f32}, seed);
}

KERF_TEST_ON_ALL_TARGETS(LayerOps);

TEST_P(LayerOps, Activations) {
  const std::vector<std::pair<Activation, double (*)(double)>> definitions{
      {Activation::relu, [](double x) { return std::max(x, 0.0); }},
      {Activation::silu, [](double x) { return x * logistic(x); }},
      {Activation::gelu, [](double x) { return x * (1 + std::erf(x / std::numbers::sqrt2)) / 2; }},
      {Activation::hardswish, [](double x) { return x * std::clamp(x + 3, 0.0, 6.0) / 6; }},
      {Activation::sigmoid, logistic}};
  const Nhwc shape{1, 3, 5, 8};
  Doubles values(shape.numel());
  for (size_t i = 0; i < values.size(); ++i) values[i] = (static_cast<double>(i) - 59.5) / 10;  // between the kinks
  values.front() = -100;  // exp(100) is beyond f32
  for (const auto& definition : definitions) {
    SCOPED_TRACE(static_cast<int>(definition.first));
    expect_matches_definition(
        {from_doubles(values, shape, GetParam())}, [&](const Vars& in) { return activate(in[0], definition.first); },
        [&](Inputs in) {
          std::ranges::transform(in[0], in[0].begin(), definition.second);
          return in[0];
        },
        tolerance());
  }
}

TEST_P(LayerOps, DepthwiseConv2d) {
  const std::vector<std::pair<int, ConvOptions>> cases{{3, {.pad = 1}},
                                                       {3, {.stride = 2, .extra_pad = 1}},
                                                       {3, {.pad = 6, .dilation = 6}},
                                                       {5, {.stride = 2, .pad = 1, .extra_pad = 1}},
                                                       {5, {.pad = 4, .dilation = 2}}};
  for (const auto& one : cases) {
    const int taps = one.first;
    const ConvOptions options = one.second;
    SCOPED_TRACE(testing::Message() << taps << " taps, stride " << options.stride << ", dilation " << options.dilation);
    const auto outputs = [&](int size) {
      return (size + 2 * options.pad + options.extra_pad - options.dilation * (taps - 1) - 1) / options.stride + 1;
    };
    const auto definition = [&](const Inputs& in) {
      return tabulate({kRagged.n, outputs(kRagged.h), outputs(kRagged.w), kRagged.c}, [&](int n, int y, int x, int c) {
        double sum = in[2][c];
        for (int tap = 0; tap < taps * taps; ++tap) {
          const int row = y * options.stride - options.pad + tap / taps * options.dilation;
          const int column = x * options.stride - options.pad + tap % taps * options.dilation;
          if (!is_inside(kRagged, row, column)) continue;
          sum += in[0][kRagged.offset(n, row, column) + c] * in[1][tap * kRagged.c + c];
        }
        return sum;
      });
    };
    expect_matches_definition(
        {random_tensor(kRagged, GetParam(), 1), random_f32({taps, taps, kRagged.c}, device(), 2),
         random_f32({kRagged.c}, device(), 3)},
        [&](const Vars& in) { return depthwise_conv2d(in[0], in[1], in[2], options); }, definition, tolerance());
  }
}

TEST_P(LayerOps, TransposedConv2d) {
  constexpr Nhwc kInput{2, 3, 5, 16};
  constexpr Nhwc kWeights{16, 2, 2, 8};
  const auto definition = [&](const Inputs& in) {
    return tabulate({2, 6, 10, 8}, [&](int n, int y, int x, int k) {
      double sum = in[2][k];
      for (int c = 0; c < kInput.c; ++c) {
        sum += in[0][kInput.offset(n, y / 2, x / 2) + c] * in[1][kWeights.offset(c, y % 2, x % 2) + k];
      }
      return sum;
    });
  };
  expect_matches_definition(
      {random_tensor(kInput, GetParam(), 1),
       {random_tensor(kWeights, GetParam(), 2), /*has_f32_gradient=*/true},
       random_f32({8}, device(), 3)},
      [](const Vars& in) { return transposed_conv2d(in[0], in[1], in[2]); }, definition, tolerance());
}

TEST_P(LayerOps, AveragePool) {
  for (const int bins : {1, 2, 3, 6}) {  // 6 is more than the rows
    SCOPED_TRACE(bins);
    const auto definition = [&](const Inputs& in) {
      return tabulate({kRagged.n, bins, bins, kRagged.c}, [&](int n, int y, int x, int c) {
        double sum = 0;
        int count = 0;
        for (int row = y * kRagged.h / bins; row * bins < (y + 1) * kRagged.h; ++row) {
          for (int column = x * kRagged.w / bins; column * bins < (x + 1) * kRagged.w; ++column, ++count) {
            sum += in[0][kRagged.offset(n, row, column) + c];
          }
        }
        return sum / count;
      });
    };
    expect_matches_definition(
        {random_tensor(kRagged, GetParam(), 1)}, [&](const Vars& in) { return average_pool(in[0], bins); }, definition,
        tolerance());
  }
}

TEST_P(LayerOps, ResizeSpreadsOnePixel) {
  constexpr Nhwc kPixel{2, 1, 1, 16};
  const auto definition = [&](const Inputs& in) {
    return tabulate({2, 5, 7, kRagged.c + kPixel.c}, [&](int n, int y, int x, int c) {
      return c < kRagged.c ? in[0][kRagged.offset(n, y, x) + c] : in[1][n * kPixel.c + c - kRagged.c];
    });
  };
  expect_matches_definition(
      {random_tensor(kRagged, GetParam(), 1), random_tensor(kPixel, GetParam(), 2)},
      [](const Vars& in) { return resize_concat(in, kRagged.size(), Interpolation::bilinear); }, definition,
      tolerance());
}

TEST_P(LayerOps, ScaleChannels) {
  const auto definition = [](const Inputs& in) {
    return tabulate(kRagged, [&](int n, int y, int x, int c) {
      return in[0][kRagged.offset(n, y, x) + c] * in[1][n * kRagged.c + c];
    });
  };
  expect_matches_definition(
      {random_tensor(kRagged, GetParam(), 1), random_tensor({kRagged.n, 1, 1, kRagged.c}, GetParam(), 2)},
      [](const Vars& in) { return scale_channels(in[0], in[1]); }, definition, tolerance());
}

TEST_P(LayerOps, PlacePadsCutsAndMovesChannels) {
  constexpr Nhwc kOutput{2, 8, 4, 32};
  const auto definition = [&](const Inputs& in) {
    return tabulate(kOutput, [&](int n, int y, int x, int c) {
      return is_inside(kRagged, y - 1, x + 2) && c >= 10 ? in[0][kRagged.offset(n, y - 1, x + 2) + c - 10] : 0;
    });
  };
  expect_matches_definition(
      {random_tensor(kRagged, GetParam(), 1)},
      [&](const Vars& in) { return place(in[0], {kOutput.size(), kOutput.c, {.y = 1, .x = -2, .channel = 10}}); },
      definition, tolerance());
}

constexpr float kLayerNormEpsilon = 0.25;

Doubles layer_normalized(Doubles y, const Doubles& gamma, const Doubles& beta) {
  const auto channels = static_cast<int>(gamma.size());
  for (auto pixel = y.begin(); pixel != y.end(); pixel += channels) {
    const double mean = std::reduce(pixel, pixel + channels) / channels;
    const double variance = std::inner_product(pixel, pixel + channels, pixel, 0.0) / channels - mean * mean;
    for (int c = 0; c < channels; ++c) {
      pixel[c] = (pixel[c] - mean) / std::sqrt(variance + kLayerNormEpsilon) * gamma[c] + beta[c];
    }
  }
  return y;
}

TEST_P(LayerOps, LayerNorm) {
  // Fewer packs than a team has members, and a number that they cannot share evenly. The mean is far from 0.
  for (const Nhwc shape : {kRagged, Nhwc{1, 3, 3, 160}}) {
    expect_matches_definition(
        {random_tensor(shape, GetParam(), 1, /*mean=*/10), random_f32({shape.c}, device(), 2),
         random_f32({shape.c}, device(), 3)},
        [](const Vars& in) { return layer_norm(in[0], in[1], in[2], kLayerNormEpsilon); },
        [](const Inputs& in) { return layer_normalized(in[0], in[1], in[2]); }, tolerance());
  }
}

TEST_P(LayerOps, Attention) {
  constexpr int kHead = 32;
  constexpr Nhwc kQueries{2, 1, 3, 2 * kHead};
  constexpr Nhwc kKeys{2, 1, 5, 4 * kHead};
  const auto definition = [&](const Inputs& in) {
    return tabulate(kQueries, [&](int n, int /*y*/, int query, int c) {
      const double* q = &in[0][kQueries.offset(n, 0, query) + c / kHead * kHead];
      double sum = 0;
      double total_weight = 0;
      for (int key = 0; key < kKeys.w; ++key) {
        const double* kv = &in[1][kKeys.offset(n, 0, key)];
        const double weight =
            std::exp(std::inner_product(q, q + kHead, kv + c / kHead * kHead, 0.0) / std::sqrt(kHead));
        sum += weight * kv[kQueries.c + c];
        total_weight += weight;
      }
      return sum / total_weight;
    });
  };
  expect_matches_definition(
      {random_tensor(kQueries, GetParam(), 1), random_tensor(kKeys, GetParam(), 2)},
      [](const Vars& in) { return attention(in[0], in[1], 2); }, definition, tolerance());
}

TEST_P(LayerOps, AddPositionsSkipsTheClassToken) {
  constexpr int kSide = 3;
  // The share of grid line `line` in output `index`, for a bilinear resize.
  const auto share = [](int line, int index, int outputs) {
    const double position = std::clamp((index + 0.5) * kSide / outputs - 0.5, 0.0, kSide - 1.0);
    return std::max(1 - std::abs(position - line), 0.0);
  };
  const auto definition = [&](const Inputs& in) {
    return tabulate(kRagged, [&](int n, int y, int x, int c) {
      double sum = in[0][kRagged.offset(n, y, x) + c];
      for (int cell = 0; cell < kSide * kSide; ++cell) {
        sum +=
            share(cell / kSide, y, kRagged.h) * share(cell % kSide, x, kRagged.w) * in[1][(1 + cell) * kRagged.c + c];
      }
      return sum;
    });
  };
  expect_matches_definition(
      {random_tensor(kRagged, GetParam(), 1), random_f32({1, 1 + kSide * kSide, kRagged.c}, device(), 2)},
      [](const Vars& in) { return add_positions(in[0], in[1]); }, definition, tolerance());
}

Tensor seed_on(Device device, int64_t seed) { return Tensor::from(std::vector{seed}, device); }

Doubles factors_of(const DropMask& mask, Nhwc shape, Target target) {
  return to_doubles(dropout(from_doubles(Doubles(shape.numel(), 1), shape, target), mask).value());
}

TEST_P(LayerOps, DropoutPassesGradientsThroughTheSameMask) {
  const DropMask mask{.rate = 0.5, .seed = seed_on(device(), 7)};
  const Doubles factors = factors_of(mask, kRagged, GetParam());
  expect_matches_definition(
      {random_tensor(kRagged, GetParam(), 1), random_tensor(kRagged, GetParam(), 2)},
      [&](const Vars& in) { return dropout(in[0], mask, in[1]); },
      [&](Inputs in) {
        for (size_t i = 0; i < factors.size(); ++i) in[1][i] += factors[i] * in[0][i];
        return in[1];
      },
      tolerance());
}

TEST_P(LayerOps, SumAndLayerNormPassesOnTheGradientsOfBoth) {
  constexpr Nhwc kShape{6, 1, 3, 72};
  for (const float rate : {0.f, 0.5f}) {
    const DropMask mask{.rate = rate, .unit = DropUnit::image, .seed = seed_on(device(), 7)};
    const Doubles factors = factors_of(mask, kShape, GetParam());
    ASSERT_EQ(std::set(factors.begin(), factors.end()).size(), rate == 0 ? 1 : 2);
    for (const bool uses_sum : {false, true}) {
      const auto operation = [&](const Vars& in) {
        const SumAndNorm both = sum_and_layer_norm({in[0], in[1], mask}, in[2], in[3], kLayerNormEpsilon);
        return uses_sum ? add(both.normalized, both.sum) : both.normalized;
      };
      const auto definition = [&](Inputs in) {
        for (size_t i = 0; i < factors.size(); ++i) in[0][i] += factors[i] * in[1][i];
        Doubles y = layer_normalized(in[0], in[2], in[3]);
        if (uses_sum) std::ranges::transform(y, in[0], y.begin(), std::plus());
        return y;
      };
      expect_matches_definition({random_tensor(kShape, GetParam(), 1), random_tensor(kShape, GetParam(), 2),
                                 random_f32({kShape.c}, device(), 3), random_f32({kShape.c}, device(), 4)},
                                operation, definition, tolerance());
    }
  }
}

TEST_P(LayerOps, DropoutDropsWholeUnitsAtItsRate) {
  constexpr Nhwc kShape{400, 1, 3, 16};
  constexpr float kRate = 0.75;
  for (const DropUnit unit : {DropUnit::element, DropUnit::channel, DropUnit::image}) {
    const DropMask mask{.rate = kRate, .unit = unit, .seed = seed_on(device(), 1)};
    const Doubles factors = factors_of(mask, kShape, GetParam());
    EXPECT_EQ(std::set(factors.begin(), factors.end()), (std::set{0.0, 4.0}));
    const auto agreement = [&](int step) {
      const Doubles same = tabulate({kShape.n, 1, 1, 8}, [&](int n, int, int, int c) {
        return factors[kShape.offset(n, 0, 0) + c] == factors[kShape.offset(n, 0, 0) + c + step];
      });
      return std::reduce(same.begin(), same.end()) / static_cast<double>(same.size());
    };
    constexpr double kByChance = kRate * kRate + (1 - kRate) * (1 - kRate);
    for (const int channels : {1, 8}) EXPECT_NEAR(agreement(channels), unit == DropUnit::image ? 1 : kByChance, 0.04);
    EXPECT_NEAR(agreement(kShape.c), unit == DropUnit::element ? kByChance : 1, 0.04);
    const double dropped = static_cast<double>(std::ranges::count(factors, 0)) / kShape.numel();
    EXPECT_NEAR(dropped, kRate, unit == DropUnit::image ? 0.07 : 0.02);
  }
}

TEST_P(LayerOps, ACapturedDropoutFollowsItsSeed) {
  const DropMask mask{.rate = 0.5, .seed = seed_on(device(), 0)};
  const Tensor ones = from_doubles(Doubles(kRagged.numel(), 1), kRagged, GetParam());
  const Tensor result = Tensor::empty_like(ones);
  Graph step(device(), [&] { result.copy_from(dropout(ones, mask).value()); });
  std::set<Doubles> masks;
  for (const int seed : {1, 2, 3, 4}) {
    mask.seed.copy_from(seed_on(Device::cpu, seed));
    step.run();
    masks.insert(to_doubles(result));
    EXPECT_EQ(to_doubles(result), factors_of(mask, kRagged, GetParam()));
  }
  masks.insert(factors_of({.rate = 0.5, .layer = Random(1), .seed = mask.seed}, kRagged, GetParam()));
  EXPECT_EQ(masks.size(), 5);
}

TEST(LayerOpsRefuse, WhatTheirKernelsCannotDo) {
  constexpr Target kCpu{Device::cpu, DType::f32};
  const Var x = random_tensor(kRagged, kCpu, 1);
  const Var channels = random_tensor({kRagged.c}, kCpu, 2);
  EXPECT_THAT(error_of([&] { depthwise_conv2d(x, random_tensor({2, 2, kRagged.c}, kCpu, 3), {}, {}); }),
              HasSubstr("3x3 or 5x5"));
  EXPECT_THAT(error_of([&] { batch_norm({x, channels, channels}, {.activation = Activation::gelu}); }),
              HasSubstr("expected ReLU"));
  EXPECT_THAT(error_of([&] { scale_channels(x, x); }), HasSubstr("do not fit"));
  EXPECT_THAT(error_of([&] { dropout(x, {.rate = 1}); }), HasSubstr("below 1"));
}

}  // namespace
}  // namespace kerf
