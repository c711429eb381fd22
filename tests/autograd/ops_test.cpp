#include "kerf/autograd/ops.h"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kerf/autograd/tape.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

KERF_TEST_ON_ALL_TARGETS(Ops);

TEST_P(Ops, AValueUsedTwiceGetsBothGradients) {
  const Shape shape{3, 7};
  expect_matches_definition(
      {random_tensor(shape, GetParam(), 1), random_tensor(shape, GetParam(), 2)},
      [](const Vars& in) { return add(add(in[0], in[1], 0.5f), in[0]); },
      [](Inputs in) {
        for (size_t i = 0; i < in[0].size(); ++i) in[0][i] = 2 * in[0][i] + in[1][i] / 2;
        return in[0];
      },
      tolerance());
}

TEST_P(Ops, Conv2d) {
  constexpr Nhwc kInput{2, 7, 10, 8};
  constexpr Nhwc kWeights{16, 3, 3, 8};
  constexpr Nhwc kOutput{2, 3, 4, 16};
  const auto definition = [&](const Inputs& in) {
    return tabulate(kOutput, [&](int n, int y, int x, int k) {
      double sum = in[2][k];
      for (int i = 0; i < 9 * kInput.c; ++i) {
        const int row = y * 2 - 1 + i / kInput.c / 3 * 2;
        const int column = x * 2 - 1 + i / kInput.c % 3 * 2;
        if (!is_inside(kInput, row, column)) continue;
        sum += in[0][kInput.offset(n, row, column) + i % kInput.c] * in[1][k * 9 * kInput.c + i];
      }
      return sum;
    });
  };
  expect_matches_definition(
      {random_tensor(kInput, GetParam(), 1),
       {random_tensor(kWeights, GetParam(), 2), /*has_f32_gradient=*/true},
       random_tensor({16}, {device(), DType::f32}, 3)},
      [](const Vars& in) { return conv2d(in[0], in[1], in[2], {.stride = 2, .pad = 1, .dilation = 2}); }, definition,
      tolerance());
}

struct Moments {
  Doubles mean;
  Doubles variance;
};

Moments moments_of(const Doubles& x, size_t channels) {
  const auto pixels = static_cast<double>(x.size()) / static_cast<double>(channels);
  Moments moments{Doubles(channels), Doubles(channels)};
  for (size_t i = 0; i < x.size(); ++i) moments.mean[i % channels] += x[i] / pixels;
  for (size_t i = 0; i < x.size(); ++i) {
    moments.variance[i % channels] += std::pow(x[i] - moments.mean[i % channels], 2) / pixels;
  }
  return moments;
}

struct NormCase {
  Nhwc shape{3, 5, 7, 24};
  double mean = 1;
  Activation activation = Activation::none;
  bool has_residual = false;
  bool uses_batch_statistics = true;
};

void check_batch_norm(Target target, double tolerance, const NormCase& given) {
  const int channels = given.shape.c;
  const Target f32{target.device, DType::f32};
  std::vector<CheckedInput> inputs{random_tensor(given.shape, target, 1, given.mean), random_tensor({channels}, f32, 2),
                                   random_tensor({channels}, f32, 3)};
  if (given.has_residual) inputs.emplace_back(random_tensor(given.shape, target, 4));
  const Tensor running_mean = random_tensor({channels}, f32, 5);
  const Tensor running_variance = random_tensor({channels}, f32, 6, 2, 0.2);
  const Moments running{to_doubles(running_mean), to_doubles(running_variance)};

  const auto operation = [&](const Vars& in) {
    return batch_norm({in[0], in[1], in[2], given.has_residual ? in[3] : Var()},
                      {.running_mean = running_mean,
                       .running_variance = running_variance,
                       .uses_batch_statistics = given.uses_batch_statistics,
                       .activation = given.activation});
  };
  const auto definition = [&](const Inputs& in) {
    const Moments moments = given.uses_batch_statistics ? moments_of(in[0], channels) : running;
    Doubles y = in[0];
    for (size_t i = 0; i < y.size(); ++i) {
      const size_t c = i % channels;
      y[i] = (y[i] - moments.mean[c]) / std::sqrt(moments.variance[c] + 1e-5) * in[1][c] + in[2][c];
      if (given.has_residual) y[i] += in[3][i];
      if (given.activation == Activation::relu) y[i] = std::max(y[i], 0.0);
    }
    return y;
  };
  expect_matches_definition(inputs, operation, definition, tolerance);

  // The check ran the operation twice, and each run moves the running statistics a tenth of the way.
  const double moved = given.uses_batch_statistics ? 1 - 0.9 * 0.9 : 0;
  const auto pixels = static_cast<double>(given.shape.pixels());
  Moments expected = moments_of(to_doubles(inputs[0].value), channels);
  for (int c = 0; c < channels; ++c) {
    expected.mean[c] = std::lerp(running.mean[c], expected.mean[c], moved);
    expected.variance[c] = std::lerp(running.variance[c], expected.variance[c] * pixels / (pixels - 1), moved);
  }
  EXPECT_TRUE(is_close(running_mean, expected.mean, 1e-6));
  EXPECT_TRUE(is_close(running_variance, expected.variance, 1e-6));
}

TEST_P(Ops, BatchNorm) {
  check_batch_norm(GetParam(), tolerance(), {});
  check_batch_norm(GetParam(), tolerance(), {.shape = {1, 3, 5, 168}, .activation = Activation::relu});
  check_batch_norm(GetParam(), tolerance(), {.activation = Activation::relu, .has_residual = true});
  check_batch_norm(GetParam(), tolerance(), {.has_residual = true});
  check_batch_norm(GetParam(), tolerance(), {.activation = Activation::relu, .uses_batch_statistics = false});
}

TEST_P(Ops, BatchNormWhereTheMeanIs100Deviations) {
  check_batch_norm(GetParam(), tolerance(), {.shape = {2, 37, 53, 8}, .mean = 100});
}

TEST_P(Ops, BatchNormFromAConvolutionsMomentsWhereTheMeanIs100Deviations) {
  constexpr int kChannels = 16;
  const Target f32{device(), DType::f32};
  const Tensor x = random_tensor({2, 37, 53, kChannels}, GetParam(), 1, 100);
  const Nhwc filters{kChannels, 1, 1, kChannels};
  const Tensor identity =
      from_doubles(tabulate(filters, [](int k, int, int, int c) { return k == c; }), filters, GetParam());
  const Tensor ones = from_doubles(Doubles(kChannels, 1), {kChannels}, f32);
  Tensor moments;
  const Var copy = conv2d(x, identity, {}, {}, &moments);
  const Var y = batch_norm({copy, ones, ones},
                           {.running_mean = ones.clone(), .running_variance = ones.clone(), .moments = moments});

  Doubles expected = to_doubles(x);
  const Moments exact = moments_of(expected, kChannels);
  for (size_t i = 0; i < expected.size(); ++i) {
    expected[i] = (expected[i] - exact.mean[i % kChannels]) / std::sqrt(exact.variance[i % kChannels] + 1e-5) + 1;
  }
  EXPECT_TRUE(is_close(y.value(), expected, tolerance()));
}

TEST_P(Ops, MaxPool) {
  constexpr Nhwc kInput{2, 9, 12, 16};
  // No two pixels of a channel are equal, even in bf16.
  const Doubles distinct =
      tabulate(kInput, [](int n, int y, int x, int c) { return ((y * 12 + x) * (37 + c) + n) % 251 - 200; });
  for (const PoolWindow window : {PoolWindow{.size = 3, .stride = 2, .pad = 1}, PoolWindow{.size = 2, .stride = 2}}) {
    const Nhwc output{2, window.size == 3 ? 5 : 4, 6, 16};
    const auto definition = [&](const Inputs& in) {
      return tabulate(output, [&](int n, int y, int x, int c) {
        double best = -std::numeric_limits<double>::infinity();
        for (int tap = 0; tap < window.size * window.size; ++tap) {
          const int row = y * 2 - window.pad + tap / window.size;
          const int column = x * 2 - window.pad + tap % window.size;
          if (is_inside(kInput, row, column)) best = std::max(best, in[0][kInput.offset(n, row, column) + c]);
        }
        return best;
      });
    };
    expect_matches_definition(
        {from_doubles(distinct, kInput, GetParam())}, [&](const Vars& in) { return max_pool(in[0], window); },
        definition, tolerance());
  }
}

TEST_P(Ops, MaxPoolGivesATieToTheFirst) {
  const Var x = Var::with_gradient(Tensor::zeros({1, 2, 2, 8}, dtype(), device()));
  Tape tape;
  tape.backward(max_pool(x, {}), from_doubles(Doubles(8, 1), {1, 1, 1, 8}, GetParam()));
  EXPECT_EQ(to_doubles(x.gradient()->tensor()), tabulate(x.nhwc(), [](int, int y, int x, int) { return y + x == 0; }));
}

double source_position(Interpolation interpolation, int output, int inputs, int outputs) {
  if (interpolation == Interpolation::nearest) return std::floor(1.0 * output * inputs / outputs);
  if (interpolation == Interpolation::bilinear) return std::max(0.0, (output + 0.5) * inputs / outputs - 0.5);
  return outputs == 1 ? 0 : output * (inputs - 1.0) / (outputs - 1);
}

double sample(const Doubles& values, Nhwc shape, int n, double y, double x, int c) {
  const auto at = [&](double row, double column) {
    const auto clamped = [](double position, int size) { return std::min(static_cast<int>(position), size - 1); };
    return values[shape.offset(n, clamped(row, shape.h), clamped(column, shape.w)) + c];
  };
  const auto along = [&](double row) { return std::lerp(at(row, x), at(row, x + 1), x - std::floor(x)); };
  return std::lerp(along(y), along(y + 1), y - std::floor(y));
}

TEST_P(Ops, ResizeConcat) {
  const std::vector<Nhwc> shapes{{2, 3, 5, 16}, {2, 6, 10, 8}, {2, 1, 17, 8}};
  for (const auto mode : {Interpolation::nearest, Interpolation::bilinear, Interpolation::bilinear_corners}) {
    for (const Size size : {Size{6, 10}, Size{11, 9}, Size{1, 3}}) {
      SCOPED_TRACE(testing::Message() << "mode " << static_cast<int>(mode) << ", height " << size.height);
      const auto definition = [&](const Inputs& in) {
        return tabulate({2, size.height, size.width, 32}, [&](int n, int y, int x, int c) {
          int map = 0;
          while (c >= shapes[map].c) c -= shapes[map++].c;
          return sample(in[map], shapes[map], n, source_position(mode, y, shapes[map].h, size.height),
                        source_position(mode, x, shapes[map].w, size.width), c);
        });
      };
      expect_matches_definition(
          {random_tensor(shapes[0], GetParam(), 1), random_tensor(shapes[1], GetParam(), 2),
           random_tensor(shapes[2], GetParam(), 3)},
          [&](const Vars& in) { return resize_concat(in, size, mode); }, definition, tolerance());
    }
  }
}

TEST(Tape, RecordsOnlyWhileItExists) {
  const Var x = Var::with_gradient(Tensor::zeros({1}, DType::f32));
  EXPECT_EQ(add(x, x).gradient(), nullptr);
  Tape tape;
  EXPECT_EQ(add(x.value(), x.value()).gradient(), nullptr);
  tape.backward(add(x, x, 2));
  EXPECT_THAT(to_doubles(x.gradient()->tensor()), testing::ElementsAre(3));
}

}  // namespace
}  // namespace kerf
