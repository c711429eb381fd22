// A convolution that applies the BatchNorm before it, against the two as plain operations.
#include "kerf/autograd/pending_norm.h"

#include "kerf/autograd/fusion.h"
#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/tensor/gpu.h"

#include "support/support.h"

namespace kerf {
namespace {

constexpr Target kNarrowOnGpu{Device::cuda, DType::bf16};
constexpr Target kWideOnGpu{Device::cuda, DType::f32};

/// What else reads the BatchNorm's result.
enum class OtherReader { none, convolution, pool_before, pool_after, address };

struct PendingCase {
  Nhwc input;
  int filters;
  OtherReader other = OtherReader::none;
};

struct PendingOutcome {
  bool was_pending = false;
  bool had_sums = false;
  bool was_given_up = false;  ///< the stored result's memory, before the backward pass
  Doubles y;
  Doubles dweights;
  Doubles dx;
  Doubles dgamma;
  Doubles dbeta;
};

PendingOutcome run_norm_and_convolution(const PendingCase& test, bool is_fused) {
  allow_fusions(is_fused);
  const int channels = test.input.c;
  const Var x = Var::with_gradient(random_tensor(test.input, kNarrowOnGpu, 1, /*mean=*/1));
  const Var gamma = Var::with_gradient(random_tensor({channels}, kWideOnGpu, 2));
  const Var beta = Var::with_gradient(random_tensor({channels}, kWideOnGpu, 3));
  const Shape filters{test.filters, 3, 3, channels};
  const Var weights(random_tensor(filters, kNarrowOnGpu, 4), Gradient::stored_in(poisoned(filters, kWideOnGpu)));

  Tape tape;
  Var normal = batch_norm({.x = x, .gamma = gamma, .beta = beta},
                          {.running_mean = Tensor::zeros({channels}, DType::f32, Device::cuda),
                           .running_variance = Tensor::zeros({channels}, DType::f32, Device::cuda),
                           .activation = Activation::relu});
  const auto pool = [&] { return max_pool(normal, {.size = 3, .stride = 1, .pad = 1}); };
  Var other = test.other == OtherReader::pool_before ? pool() : Var();
  Var y = conv2d(normal, weights, {}, {.pad = 1});
  if (test.other == OtherReader::pool_after) other = pool();
  if (test.other == OtherReader::convolution) other = conv2d(normal, weights, {}, {.pad = 1});
  if (other) y = add(y, other);
  const Tensor dy = random_tensor(y.value().shape(), kNarrowOnGpu, 5);
  const std::weak_ptr<PendingNorm> pending = normal.pending();
  const std::shared_ptr<Tensor> sums = is_fused ? normal.pending()->gradient_sums() : nullptr;
  const std::byte* const stored_at = test.other == OtherReader::address ? normal.value().bytes() : nullptr;
  normal = {};
  const bool was_pending = !pending.expired();             // only a convolution that takes it so holds on to it
  const Tensor next = poisoned(test.input, kNarrowOnGpu);  // the pool hands out the latest freed block of a size
  tape.backward(y, dy);
  allow_fusions(true);

  const auto gradient = [](const Var& of) { return to_doubles(of.gradient()->tensor()); };
  return {.was_pending = was_pending,
          .had_sums = sums && *sums,
          .was_given_up = next.bytes() == stored_at,
          .y = to_doubles(y.value()),
          .dweights = gradient(weights),
          .dx = gradient(x),
          .dgamma = gradient(gamma),
          .dbeta = gradient(beta)};
}

PendingOutcome expect_equal_to_twin(const PendingCase& test) {
  SCOPED_TRACE(Shape(test.input).text());
  PendingOutcome fused = run_norm_and_convolution(test, true);
  const PendingOutcome twin = run_norm_and_convolution(test, false);
  EXPECT_FALSE(twin.was_pending || twin.was_given_up);
  EXPECT_TRUE(is_close(fused.y, twin.y, 0));
  EXPECT_TRUE(is_close(fused.dweights, twin.dweights, 0));
  // The two sums are added in another order, which tips a few of dx's roundings.
  EXPECT_TRUE(is_close(fused.dgamma, twin.dgamma, 1e-5));
  EXPECT_TRUE(is_close(fused.dbeta, twin.dbeta, 1e-5));
  EXPECT_LT(relative_error(fused.dx, twin.dx), 1e-4);
  return fused;
}

class PendingNormOnGpu : public GpuTest {
 protected:
  void SetUp() override {
    GpuTest::SetUp();
    if (!IsSkipped() && gpu::properties().architecture < 80) GTEST_SKIP() << "needs mma.sync";
  }

  /// Enough for a few tiles on each multiprocessor, since a layer with fewer may get other kernels.
  static int images() { return gpu::properties().multiprocessors; }
};

TEST_F(PendingNormOnGpu, IsAppliedByAThinConvolution) {
  const PendingCase cases[] = {{{images(), 31, 61, 16}, 16},
                               {{images(), 30, 59, 8}, 8},
                               {{images(), 29, 31, 32}, 32},
                               {{images(), 31, 30, 24}, 32}};
  for (const PendingCase& test : cases) {
    const PendingOutcome fused = expect_equal_to_twin(test);
    EXPECT_TRUE(fused.was_pending && fused.had_sums) << test.input.c;
  }
}

TEST_F(PendingNormOnGpu, TakesItsOwnSumsIfItHasAnotherReader) {
  for (const OtherReader other : {OtherReader::convolution, OtherReader::pool_before, OtherReader::pool_after}) {
    const PendingOutcome fused = expect_equal_to_twin({{images(), 31, 61, 16}, 16, other});
    EXPECT_EQ(fused.was_pending, other != OtherReader::pool_before);
    EXPECT_FALSE(fused.had_sums);
  }
}

TEST_F(PendingNormOnGpu, IsStoredForAWideConvolutionButNotKept) {
  for (const auto& [channels, filters] : {std::pair{64, 16}, std::pair{32, 128}}) {
    const PendingOutcome fused = expect_equal_to_twin({{1, 7, 9, channels}, filters, OtherReader::address});
    EXPECT_FALSE(fused.was_pending);
    EXPECT_TRUE(fused.was_given_up);
  }
}

}  // namespace
}  // namespace kerf
