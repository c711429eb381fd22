#include <algorithm>
#include <cmath>

#include "kerf/autograd/split_batch_norm.h"
#include "kerf/tensor/gpu.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

constexpr Nhwc kSevenMaps{7, 3, 5, 16};

struct ChannelStatistics {
  Doubles mean = Doubles(kSevenMaps.c);
  Doubles variance = Doubles(kSevenMaps.c);
  Doubles unbiased = Doubles(kSevenMaps.c);

  /// Of the images from `first` to before `end`.
  ChannelStatistics(const Doubles& x, int first, int end) {
    const int64_t from = kSevenMaps.offset(first, 0, 0);
    const int64_t to = kSevenMaps.offset(end, 0, 0);
    const double pixels = (end - first) * kSevenMaps.h * kSevenMaps.w;
    for (int64_t i = from; i < to; ++i) mean[i % kSevenMaps.c] += x[i] / pixels;
    for (int64_t i = from; i < to; ++i) {
      const double square = std::pow(x[i] - mean[i % kSevenMaps.c], 2);
      variance[i % kSevenMaps.c] += square / pixels;
      unbiased[i % kSevenMaps.c] += square / (pixels - 1);
    }
  }

  double normalize(double x, int channel) const { return (x - mean[channel]) / std::sqrt(variance[channel] + 1e-5); }
};

KERF_TEST_ON_ALL_TARGETS(BatchNormModes);

TEST_P(BatchNormModes, SplitGroupsHaveStatisticsOfTheirOwn) {
  const Target f32{device(), DType::f32};
  const Tensor x = random_tensor(kSevenMaps, GetParam(), 1, 1);
  const Tensor running_mean = Tensor::zeros({kSevenMaps.c}, DType::f32, device());
  const Tensor running_variance = running_mean.clone();
  const auto groups_of = [](const Doubles& values) {
    return std::vector<ChannelStatistics>{{values, 0, 2}, {values, 2, 4}, {values, 4, 7}};
  };
  expect_matches_definition(
      {x, random_tensor({kSevenMaps.c}, f32, 2), random_tensor({kSevenMaps.c}, f32, 3),
       random_tensor(kSevenMaps, GetParam(), 4)},
      [&](const Vars& in) {
        return split_batch_norm(
            {in[0], in[1], in[2], in[3]},
            {.running_mean = running_mean, .running_variance = running_variance, .activation = Activation::relu}, 3);
      },
      [&](const Inputs& in) {
        const std::vector<ChannelStatistics> groups = groups_of(in[0]);
        return tabulate(kSevenMaps, [&](int n, int y, int column, int c) {
          const int64_t at = kSevenMaps.offset(n, y, column) + c;
          return std::max(groups[std::min(n / 2, 2)].normalize(in[0][at], c) * in[1][c] + in[2][c] + in[3][at], 0.0);
        });
      },
      tolerance());

  constexpr double kMovedInTwoRuns = 1 - 0.9 * 0.9;
  Doubles mean(kSevenMaps.c);
  Doubles variance(kSevenMaps.c);
  for (const ChannelStatistics& group : groups_of(to_doubles(x))) {
    for (int c = 0; c < kSevenMaps.c; ++c) {
      mean[c] += kMovedInTwoRuns * group.mean[c] / 3;
      variance[c] += kMovedInTwoRuns * group.unbiased[c] / 3;
    }
  }
  EXPECT_TRUE(is_close(running_mean, mean, 1e-6));
  EXPECT_TRUE(is_close(running_variance, variance, 1e-6));
}

TEST_P(BatchNormModes, PooledBatchesGiveTheStatisticsOfOneBatch) {
  const Target f32{device(), DType::f32};
  Doubles values = to_doubles(random_tensor(kSevenMaps, GetParam(), 1));
  for (int64_t i = 0; i < kSevenMaps.offset(4, 0, 0); ++i) values[i] += 5;  // a spread between the batches
  const Tensor x = from_doubles(values, kSevenMaps, GetParam());
  const Tensor ones = from_doubles(Doubles(kSevenMaps.c, 1), {kSevenMaps.c}, f32);
  const kernels::BatchNormArgs args{
      .running_mean = ones.clone(),
      .running_variance = ones.clone(),
      .pool = Tensor::zeros({kSevenMaps.c, sizeof(kernels::PooledMoments)}, DType::u8, device())};
  batch_norm({x.slice(0, 4), ones, ones}, args);
  batch_norm({x.slice(4, 2), ones, ones}, args);
  const Var last = batch_norm({x.slice(6, 1), ones, ones}, args);

  const ChannelStatistics whole(to_doubles(x), 0, 7);
  EXPECT_TRUE(is_close(args.running_mean, whole.mean, 1e-6));
  EXPECT_TRUE(is_close(args.running_variance, whole.unbiased, 1e-6));
  Doubles expected = to_doubles(x.slice(6, 1));
  for (int i = 0; i < std::ssize(expected); ++i) expected[i] = whole.normalize(expected[i], i % kSevenMaps.c) + 1;
  EXPECT_TRUE(is_close(last.value(), expected, tolerance()));
}

using GpuBatchNorm = GpuTest;

// A thread then takes several pixels, and the last ones lack some. The CPU takes one at a time.
TEST_F(GpuBatchNorm, AgreesWithTheCpuOnAMapThatMoreThanFillsTheCard) {
  const Nhwc size{1, 1, 128 * gpu::properties().multiprocessors + 1, 72};
  const auto results_on = [&](Device device, bool has_residual) {
    const Target f32{device, DType::f32};
    const Tensor y = poisoned(size, f32);
    const kernels::BatchNormSaved saved =
        kernels::batch_norm({.x = random_integers(size, f32, 1, -3, 3),
                             .residual = has_residual ? random_integers(size, f32, 2, -3, 3) : Tensor(),
                             .gamma = random_tensor({size.c}, f32, 3),
                             .beta = random_tensor({size.c}, f32, 4),
                             .running_mean = random_tensor({size.c}, f32, 5),
                             .running_variance = random_tensor({size.c}, f32, 6),
                             .activation = Activation::relu},
                            y);
    const kernels::BatchNormSinks sinks{.x = {poisoned(size, f32)},
                                        .residual = {random_tensor(size, f32, 7), /*accumulate=*/true}};
    kernels::batch_norm_backward(saved, random_tensor(size, f32, 8), sinks);
    return std::vector{to_doubles(y), to_doubles(sinks.x.tensor), to_doubles(sinks.residual.tensor)};
  };
  for (const bool has_residual : {false, true}) {
    const std::vector<Doubles> actual = results_on(Device::cuda, has_residual);
    const std::vector<Doubles> expected = results_on(Device::cpu, has_residual);
    for (size_t i = 0; i < expected.size(); ++i) EXPECT_TRUE(is_close(actual[i], expected[i], 1e-5)) << i;
  }
}

}  // namespace
}  // namespace kerf
