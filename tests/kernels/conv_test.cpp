// Every listed convolution against the definition in fp64, on shapes that fill no tile evenly.
#include "kerf/kernels/conv/conv.h"

#include <algorithm>
#include <cmath>
#include <set>

#include <fmt/core.h>
#include <omp.h>

#include "kerf/kernels/conv/add_partials.h"
#include "kerf/kernels/conv/cudnn.h"
#include "kerf/kernels/conv/implementations.h"
#include "kerf/kernels/matrix/widest.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/graph.h"

#include "support/support.h"

namespace kerf::kernels {
namespace {

struct ConvCase {
  const char* name;
  ConvShape shape;
};

// A filter that is alike along both axes.
ConvShape square(Nhwc input, int filters, ConvAxis axis) {
  ConvShape shape{.batch = input.n, .channels = input.c, .filters = filters, .y = axis, .x = axis};
  shape.y.size = input.h;
  shape.x.size = input.w;
  return shape;
}

ConvShape on_colours(int colours, ConvShape shape) {
  shape.filled_channels = colours;
  return shape;
}

const ConvCase kCases[] = {
    {"same", square({2, 11, 19, 72}, 136, {.taps = 3, .pad = 1})},
    {"thin", square({2, 35, 37, 8}, 24, {.taps = 3, .pad = 1})},
    {"head", square({3, 19, 35, 16}, 8, {.taps = 3, .pad = 1})},
    {"unpadded", square({2, 7, 21, 168}, 8, {.taps = 3})},
    {"overpadded", square({2, 5, 15, 24}, 40, {.taps = 3, .pad = 3})},
    {"padded_after", square({1, 9, 17, 24}, 16, {.taps = 3, .extra_pad = 1})},
    {"strided", square({2, 13, 15, 136}, 72, {.taps = 3, .stride = 2, .pad = 1})},
    {"strided_padded_after", square({2, 12, 18, 24}, 40, {.taps = 3, .stride = 2, .extra_pad = 1})},
    {"pointwise", square({3, 9, 14, 200}, 88, {})},
    {"pointwise_strided", square({2, 13, 22, 72}, 200, {.stride = 2})},
    {"dilated", square({1, 15, 27, 40}, 24, {.taps = 3, .pad = 12, .dilation = 12})},
    {"dilated_strided", square({2, 11, 17, 24}, 80, {.taps = 3, .stride = 2, .pad = 2, .dilation = 2})},
    {"stem", square({2, 19, 29, 8}, 64, {.taps = 7, .stride = 2, .pad = 3})},
    {"colour_stem", on_colours(3, square({2, 19, 28, 8}, 24, {.taps = 7, .stride = 2, .pad = 3}))},
    {"colour_patches", on_colours(4, square({2, 22, 17, 8}, 64, {.taps = 7, .stride = 4, .pad = 2, .extra_pad = 1}))},
    {"dilated_tall", square({2, 23, 24, 8}, 8, {.taps = 3, .pad = 14, .dilation = 14})},
    {"shrinking", square({2, 18, 22, 16}, 32, {.taps = 4, .stride = 2, .pad = 1})},
    {"nine_phases", square({2, 14, 19, 16}, 56, {.taps = 5, .stride = 3, .pad = 4, .dilation = 2})},
    {"one_pixel", square({9, 1, 1, 136}, 72, {.stride = 2})},
    {"unlike_axes",
     {.batch = 2,
      .channels = 24,
      .filters = 48,
      .y = {.size = 14, .taps = 2, .stride = 4},
      .x = {.size = 33, .taps = 7, .pad = 3}}},
    // Whole multiples of 64 channels, as in a ResNet.
    {"wide", square({2, 9, 21, 64}, 128, {.taps = 3, .pad = 1})},
    {"wide_tiny", square({3, 2, 3, 128}, 64, {.taps = 3, .pad = 1})},
    {"wide_strided", square({2, 13, 18, 64}, 128, {.taps = 3, .stride = 2, .pad = 1})},
    {"wide_shortcut", square({2, 13, 18, 128}, 64, {.stride = 2})},
    {"wide_dilated", square({1, 14, 17, 64}, 64, {.taps = 3, .pad = 6, .dilation = 6})},
    {"wide_patches", square({2, 11, 15, 64}, 64, {.taps = 2, .stride = 2})},
    {"wide_haloed", square({3, 9, 14, 64}, 72, {.taps = 3, .pad = 2, .dilation = 2, .extra_pad = 1})},
    {"wide_49_taps", square({1, 9, 12, 64}, 64, {.taps = 7, .stride = 2, .pad = 3})},
    {"wide_reduction", square({2, 17, 22, 64}, 64, {.taps = 4, .stride = 4})},
    {"wide_all_padding", square({1, 3, 5, 64}, 64, {.taps = 2, .stride = 2, .pad = 19, .dilation = 3})},
    {"wide_many_tiles", square({5, 19, 37, 64}, 72, {})},
};

// Calls visit(x offset, weights offset, y offset) for each product in a convolution.
template <class Visit>
void for_each_product(const ConvShape& shape, Visit visit) {
  const Nhwc out = shape.output();
  for (int pixel = 0; pixel < out.pixels(); ++pixel) {
    for (int tap_y = 0; tap_y < shape.y.taps; ++tap_y) {
      for (int tap_x = 0; tap_x < shape.x.taps; ++tap_x) {
        const int y = pixel / out.w % out.h * shape.y.stride + tap_y * shape.y.dilation - shape.y.pad;
        const int x = pixel % out.w * shape.x.stride + tap_x * shape.x.dilation - shape.x.pad;
        if (y < 0 || y >= shape.y.size || x < 0 || x >= shape.x.size) continue;
        const int64_t input = shape.input().offset(pixel / out.w / out.h, y, x);
        for (int k = 0; k < out.c; ++k) {
          const int64_t filter = shape.weights().offset(k, tap_y, tap_x);
          for (int c = 0; c < shape.channels; ++c) visit(input + c, filter + c, pixel * out.c + k);
        }
      }
    }
  }
}

Tensor& written_by(ConvPass pass, ConvTensors& tensors) {
  if (pass == ConvPass::forward) return tensors.y;
  return pass == ConvPass::input_gradient ? tensors.x : tensors.weights;
}

void finish_by_definition(const ConvEpilogue& epilogue, Doubles& sums) {
  const Doubles residual = epilogue.residual ? to_doubles(epilogue.residual) : Doubles(sums.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    sums[i] += residual[i];
    if (epilogue.activation == Activation::relu) sums[i] = std::max(sums[i], 0.0);
    if (epilogue.activation == Activation::silu) sums[i] /= 1 + std::exp(-sums[i]);
  }
}

Tensor with_empty_padding(const Tensor& tensor, const ConvShape& shape) {
  if (shape.filled_channels == 0) return tensor;
  Doubles values = to_doubles(tensor);
  for (int i = 0; i < std::ssize(values); ++i) {
    if (i % shape.channels >= shape.filled_channels) values[i] = 0;
  }
  return from_doubles(values, tensor.shape(), {tensor.device(), tensor.dtype()});
}

Doubles by_definition(const ConvProblem& problem, ConvTensors tensors) {
  Doubles sums = to_doubles(written_by(problem.pass, tensors));
  if (!tensors.accumulate) std::ranges::fill(sums, 0);
  if (tensors.epilogue.bias) {
    const Doubles bias = to_doubles(tensors.epilogue.bias);
    for (size_t i = 0; i < sums.size(); ++i) sums[i] = bias[i % bias.size()];
  }
  const Doubles x = to_doubles(tensors.x);
  const Doubles weights = to_doubles(tensors.weights);
  const Doubles y = to_doubles(tensors.y);
  if (problem.pass == ConvPass::forward) {
    for_each_product(problem.shape, [&](int in, int weight, int out) { sums[out] += x[in] * weights[weight]; });
    finish_by_definition(tensors.epilogue, sums);
  } else if (problem.pass == ConvPass::input_gradient) {
    for_each_product(problem.shape, [&](int in, int weight, int out) { sums[in] += y[out] * weights[weight]; });
  } else {
    for_each_product(problem.shape, [&](int in, int weight, int out) { sums[weight] += x[in] * y[out]; });
  }
  return sums;
}

// One pass on given operands, for any implementation to run.
class Trial {
 public:
  struct Options {
    bool integers = false;  ///< so small that every sum is exact in any order, and even in bf16
    bool adds = false;      ///< a bias to the forward pass, or the input gradient to what is there
    bool has_residual = false;
    Activation activation = Activation::none;
  };

  Trial(const ConvProblem& problem, Options options) : problem_(problem) {
    uint64_t seed = 0;
    const auto draw = [&](const Shape& shape, DType dtype) {
      const Target target{problem.device, dtype};
      return options.integers ? random_integers(shape, target, ++seed, -1, 1) : random_tensor(shape, target, ++seed);
    };
    tensors_.x = with_empty_padding(draw(problem.shape.input(), problem.dtype), problem.shape);
    tensors_.y = draw(problem.shape.output(), problem.dtype);
    const DType weight_type = problem.pass == ConvPass::weight_gradient ? DType::f32 : problem.dtype;
    tensors_.weights = with_empty_padding(draw(problem.shape.weights(), weight_type), problem.shape);
    if (problem.pass == ConvPass::forward) {
      tensors_.epilogue = {.bias = options.adds ? draw({problem.shape.filters}, DType::f32) : Tensor(),
                           .residual = options.has_residual ? draw(problem.shape.output(), problem.dtype) : Tensor(),
                           .activation = options.activation};
    }
    tensors_.accumulate = options.adds && problem.pass == ConvPass::input_gradient;
    expected_ = by_definition(problem, tensors_);
  }

  const Doubles& expected() const { return expected_; }

  Doubles run(const ConvImplementation& implementation, Tensor* moments = nullptr) const {
    ConvTensors tensors = tensors_;
    tensors.moments = moments;
    Tensor& result = written_by(problem_.pass, tensors);
    result = tensors.accumulate ? result.clone() : poisoned(result.shape(), {result.device(), result.dtype()});
    implementation.run(problem_, tensors);
    return to_doubles(result);
  }

 private:
  ConvProblem problem_;
  ConvTensors tensors_;
  Doubles expected_;
};

// Each filter's sum and sum of squares.
Doubles moments_of(const Doubles& y, int filters) {
  Doubles moments(2 * filters);
  for (size_t i = 0; i < y.size(); ++i) {
    moments[i % filters * 2] += y[i];
    moments[i % filters * 2 + 1] += y[i] * y[i];
  }
  return moments;
}

Doubles sum_over_first_axis(const Tensor& tensor) {
  const Doubles values = to_doubles(tensor);
  Doubles total(tensor.numel() / tensor.shape()[0]);
  for (size_t i = 0; i < values.size(); ++i) total[i % total.size()] += values[i];
  return total;
}

class Convolutions : public TargetTest {
 protected:
  static ConvProblem problem_of(ConvPass pass, const ConvCase& test) { return {pass, test.shape, dtype(), device()}; }

  // Calls check(trial, implementation) for every implementation of the problem.
  template <class Check>
  static void for_each_implementation(ConvPass pass, const ConvCase& test, Trial::Options options, Check check) {
    const Trial trial(problem_of(pass, test), options);
    int count = 0;
    for (const ConvImplementation& implementation : conv_implementations()) {
      if (!implementation.supports(problem_of(pass, test))) continue;
      SCOPED_TRACE(fmt::format("{}, {} of {}", implementation.name, name_of(pass), test.name));
      check(trial, implementation);
      ++count;
    }
    EXPECT_GT(count, 0) << test.name;
  }

  // Every other case adds to its result, and the others overwrite it. The real numbers take the opposite turns.
  static bool is_odd(const ConvCase& test) { return (&test - kCases) % 2 == 1; }

  static void expect_epilogue(std::initializer_list<std::string_view> names, Trial::Options options, double bound) {
    for (const std::string_view name : names) {
      const ConvCase& test = *std::ranges::find(kCases, name, &ConvCase::name);
      for_each_implementation(ConvPass::forward, test, options, [&](const Trial& trial, const auto& implementation) {
        EXPECT_TRUE(is_close(trial.run(implementation), trial.expected(), bound));
      });
    }
  }

  static void expect_exact(ConvPass pass) {
    for (const ConvCase& test : kCases) {
      const auto check = [&](const Trial& trial, const ConvImplementation& implementation) {
        Tensor moments;
        const Doubles result = trial.run(implementation, pass == ConvPass::forward ? &moments : nullptr);
        EXPECT_TRUE(is_close(result, trial.expected(), 0));
        if (!moments) return;
        EXPECT_TRUE(is_close(sum_over_first_axis(moments), moments_of(trial.expected(), test.shape.filters), 0));
      };
      for_each_implementation(pass, test, {.integers = true, .adds = is_odd(test)}, check);
    }
  }

  static void expect_close_and_repeatable(ConvPass pass) {
    // A weight gradient is f32 whatever its operands are.
    const double bound = pass == ConvPass::weight_gradient ? 1e-5 : tolerance();
    for (const ConvCase& test : kCases) {
      const auto check = [&](const Trial& trial, const ConvImplementation& implementation) {
        // A family's variants differ in their tiles, not in how they round, and the integers have tried each one.
        if (implementation.name.find('/') != std::string::npos) return;
        const Doubles result = trial.run(implementation);
        EXPECT_TRUE(is_close(result, trial.expected(), bound));
        EXPECT_TRUE(is_close(trial.run(implementation), result, 0));
      };
      for_each_implementation(pass, test, {.adds = !is_odd(test)}, check);
    }
  }
};

INSTANTIATE_TEST_SUITE_P(, Convolutions,
                         testing::Values(Target{Device::cpu, DType::f32}, Target{Device::cpu, DType::bf16},
                                         Target{Device::cuda, DType::f32}, Target{Device::cuda, DType::bf16}),
                         target_name);

TEST_P(Convolutions, ForwardIsExactOnIntegers) { expect_exact(ConvPass::forward); }
TEST_P(Convolutions, InputGradientIsExactOnIntegers) { expect_exact(ConvPass::input_gradient); }
TEST_P(Convolutions, WeightGradientIsExactOnIntegers) { expect_exact(ConvPass::weight_gradient); }

TEST_P(Convolutions, ForwardIsCloseAndRepeatable) { expect_close_and_repeatable(ConvPass::forward); }
TEST_P(Convolutions, InputGradientIsCloseAndRepeatable) { expect_close_and_repeatable(ConvPass::input_gradient); }
TEST_P(Convolutions, WeightGradientIsCloseAndRepeatable) { expect_close_and_repeatable(ConvPass::weight_gradient); }

TEST_P(Convolutions, AResidualAndReluAreExactOnIntegers) {
  const Trial::Options all{.integers = true, .adds = true, .has_residual = true, .activation = Activation::relu};
  expect_epilogue({"thin", "colour_stem", "pointwise", "wide_tiny", "wide_haloed", "wide_many_tiles"}, all, 0);
  expect_epilogue({"head", "wide_shortcut"}, {.integers = true, .has_residual = true}, 0);
  expect_epilogue({"head", "wide_shortcut"}, {.integers = true, .activation = Activation::relu}, 0);
}

TEST_P(Convolutions, SiluIsClose) {
  expect_epilogue({"head", "wide_shortcut"}, {.adds = true, .activation = Activation::silu}, tolerance());
}

// Each is large along one axis, which the CPU's own kernels then cut into several tasks or rounds.
TEST(CpuConvolutions, AreExactOnIntegersWhenTheirWorkIsCutUp) {
  const std::pair<const char*, ConvShape> cases[] = {
      {"winograd", square({3, 53, 57, 16}, 8, {.taps = 3, .pad = 1})},
      {"winograd", square({1, 15, 16, 264}, 24, {.taps = 3, .pad = 1})},
      {"winograd", square({1, 15, 16, 24}, 264, {.taps = 3, .pad = 1})},
      {"winograd", square({2, 23, 35, 24}, 16, {.taps = 3, .pad = 2, .dilation = 3, .extra_pad = 1})},
      {"tap_by_tap", square({3, 75, 83, 8}, 8, {.taps = 3, .stride = 2, .pad = 1})},
      {"tap_by_tap", square({1, 3, 5, 264}, 280, {.taps = 3, .pad = 4, .dilation = 4})},
      {"tap_by_tap", square({1, 19, 15, 536}, 56, {})},
      {"tap_by_tap", square({1, 5, 5, 56}, 536, {})}};
  for (const auto& [name, shape] : cases) {
    const ConvImplementation& implementation =
        *std::ranges::find(conv_implementations(), name, &ConvImplementation::name);
    for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
      ASSERT_TRUE(implementation.supports({pass, shape})) << Shape(shape.input()).text();
      for (const DType dtype : {DType::f32, DType::bf16}) {
        const Trial trial({pass, shape, dtype}, {.integers = true, .adds = true, .has_residual = true});
        EXPECT_TRUE(is_close(trial.run(implementation), trial.expected(), 0)) << Shape(shape.input()).text();
      }
    }
  }
}

// So the other tests, which take the widest registers, hold for the narrower ones too.
TEST(CpuConvolutions, GiveTheSameBitsWithoutAvx512) {
  if (!uses_avx512()) GTEST_SKIP() << "needs a CPU with AVX-512";
  for (const ConvCase& test : kCases) {
    for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
      const ConvProblem problem{pass, test.shape};
      const Trial trial(problem, {.adds = true});
      for (const ConvImplementation& implementation : cpu_convolutions()) {
        if (!implementation.supports(problem)) continue;
        allow_avx512(false);
        const Doubles narrow = trial.run(implementation);
        allow_avx512(true);
#ifdef __FMA__
        EXPECT_TRUE(is_close(narrow, trial.run(implementation), 0)) << implementation.name << " " << test.name;
#endif
        EXPECT_TRUE(is_close(narrow, trial.expected(), 1e-5)) << implementation.name << " " << test.name;
      }
    }
  }
}

TEST(CpuConvolutions, WidenBf16WhereTheCpuCannotMultiplyIt) {
  allow_avx512(false);
  for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
    const ConvProblem problem{pass, square({2, 7, 9, 24}, 40, {.taps = 3, .stride = 2, .pad = 1}), DType::bf16};
    const Trial trial(problem, {.integers = true, .adds = true, .has_residual = true});
    EXPECT_TRUE(is_close(trial.run(choose_conv(problem)), trial.expected(), 0)) << name_of(pass);
  }
  allow_avx512(true);
}

// The threads decide how lines, tiles and channels are shared out, and so into which strips and panels they fall.
TEST(CpuConvolutions, GiveTheSameBitsOnAnyNumberOfThreads) {
  const std::pair<const char*, ConvShape> cases[] = {{"winograd", square({2, 23, 27, 24}, 56, {.taps = 3, .pad = 1})},
                                                     {"tap_by_tap", square({1, 7, 9, 328}, 344, {})},
                                                     {"tap_by_tap", square({3, 37, 41, 8}, 24, {.taps = 2})}};
  const int usual_threads = omp_get_max_threads();
  for (const auto& [name, shape] : cases) {
    const ConvImplementation& implementation =
        *std::ranges::find(conv_implementations(), name, &ConvImplementation::name);
    for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
      for (const DType dtype : {DType::f32, DType::bf16}) {
        const Trial trial({pass, shape, dtype}, {.adds = true});
        const auto run_on = [&](int threads) {
          omp_set_num_threads(threads);
          return trial.run(implementation);
        };
        EXPECT_TRUE(is_close(run_on(5), run_on(1), 0)) << name_of(pass) << " " << Shape(shape.input()).text();
      }
    }
  }
  omp_set_num_threads(usual_threads);
}

using GpuConvolutions = GpuTest;

TEST_F(GpuConvolutions, RunOnTensorCoresWithinTheirLimits) {
  const auto chosen_for = [](DType dtype, const ConvShape& shape) {
    return choose_conv({ConvPass::forward, shape, dtype, Device::cuda}).name;
  };
  const ConvShape thin = square({1, 64, 64, 16}, 16, {.taps = 3, .pad = 1});
  const ConvShape vast = square({1, 16384, 8192, 16}, 16, {.taps = 3, .pad = 1});  // 2^31 elements
  EXPECT_EQ(chosen_for(DType::bf16, thin), gpu::properties().architecture >= 80 ? "mma" : "tiled");
  EXPECT_EQ(chosen_for(DType::f32, thin), "tiled");
  EXPECT_EQ(chosen_for(DType::bf16, vast), "tiled");
  if (gpu::properties().architecture != 90) return;
  EXPECT_EQ(chosen_for(DType::bf16, square({1, 8, 8, 64}, 64, {.taps = 3, .pad = 1})), "wgmma");
  EXPECT_NE(chosen_for(DType::bf16, square({1, 8, 8, 64}, 64, {.taps = 8, .stride = 8})), "wgmma");
  EXPECT_NE(chosen_for(DType::bf16, square({1, 1, 40000, 64}, 64, {})), "wgmma");
  allow_hopper_convolutions(false);
  EXPECT_EQ(chosen_for(DType::bf16, square({1, 8, 8, 64}, 64, {.taps = 3, .pad = 1})), "mma");
  allow_hopper_convolutions(true);
}

// A first run may plan and upload, which a capture would not allow.
TEST_F(GpuConvolutions, CanBeCapturedAfterOneRun) {
  const ConvShape shape = square({1, 5, 7, 64}, 64, {.taps = 3, .pad = 1});
  const Target target{Device::cuda, DType::bf16};
  const ConvTensors forward{.x = random_integers(shape.input(), target, 1, -1, 1),
                            .weights = random_integers(shape.weights(), target, 2, -1, 1),
                            .y = poisoned(shape.output(), target)};
  const ConvTensors backward{
      .x = forward.x, .weights = poisoned(shape.weights(), {Device::cuda, DType::f32}), .y = forward.y};
  Graph graph(Device::cuda, [&] {
    convolve(ConvPass::forward, shape, forward);
    convolve(ConvPass::weight_gradient, shape, backward);
  });
  for (int run = 0; run < 3; ++run) {
    forward.x.copy_from(random_integers(shape.input(), target, 3 + run, -1, 1));
    graph.run();
    EXPECT_EQ(to_doubles(forward.y), by_definition({ConvPass::forward, shape}, forward));
    EXPECT_EQ(to_doubles(backward.weights), by_definition({ConvPass::weight_gradient, shape}, backward));
  }
}

TEST_F(GpuConvolutions, AddUpAnyNumberOfSplits) {
  constexpr int kSize = 4 * 77;
  for (const int splits : {2, 9, 37, 300}) {
    const Tensor partials = random_integers({splits, kSize}, {Device::cuda, DType::f32}, 1, -99, 99);
    const Tensor sum = poisoned({kSize}, {Device::cuda, DType::f32});
    add_partials(partials, sum);
    EXPECT_EQ(to_doubles(sum), sum_over_first_axis(partials)) << splits;
  }
}

// A refusal by cuDNN must not leave it in use for the tests that follow.
class GpuCudnn : public GpuTest {
 protected:
  void TearDown() override { use_cudnn(false); }
};

// cuDNN may take Winograd's or Fourier's way, and rounds a bf16 weight gradient, so it is held to no more than bf16.
TEST_F(GpuCudnn, AgreesWhenItIsAskedFor) {
  const std::string obstacle = error_of([] { use_cudnn(true); });
  if (obstacle != "no error") GTEST_SKIP() << obstacle;
  const DType dtype = gpu::properties().architecture >= 80 ? DType::bf16 : DType::f32;
  for (const ConvCase& test : kCases) {
    if (test.shape.y.extra_pad > 0) continue;
    for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
      const ConvProblem problem{pass, test.shape, dtype, Device::cuda};
      const Trial trial(problem, {.adds = true, .has_residual = true, .activation = Activation::relu});
      const bool is_matrix_product = test.shape.y.taps == 1 && test.shape.y.stride == 1;
      EXPECT_EQ(choose_conv(problem).name, is_matrix_product ? "cublas" : "cudnn");
      EXPECT_TRUE(is_close(trial.run(choose_conv(problem)), trial.expected(), 5e-3)) << test.name;
    }
  }
}

TEST(ConvolutionList, AnImageGoesIntoCellsWhereThatSavesWork) {
  const auto goes_into_cells = [](int colours, ConvAxis axis) {
    return choose_conv({.shape = on_colours(colours, square({1, 64, 64, 8}, 64, axis))}).name == "cells";
  };
  EXPECT_TRUE(goes_into_cells(3, {.taps = 7, .stride = 2, .pad = 3}));
  EXPECT_TRUE(goes_into_cells(1, {.taps = 4, .stride = 4}));
  EXPECT_FALSE(goes_into_cells(5, {.taps = 7, .stride = 2, .pad = 3}));
  EXPECT_FALSE(goes_into_cells(3, {.taps = 3, .stride = 2, .pad = 1}));
}

TEST(ConvolutionList, NamesAreDistinct) {
  std::set<std::string> names;
  for (const ConvImplementation& implementation : conv_implementations()) {
    EXPECT_TRUE(names.insert(implementation.name).second) << implementation.name;
  }
}

}  // namespace
}  // namespace kerf::kernels
