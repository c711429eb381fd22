// Every rung gives the definition's result, in every element, on shapes that fill no tile, warp or block.
#include "kerf/kernels/attention/attention.h"
#include "kerf/kernels/conv/conv.h"
#include "kerf/tensor/gpu.h"

#include "bench/ladders/ladder.h"
#include "support/support.h"

namespace kerf::ladders {
namespace {

constexpr Shapes kRagged{.convolution = {.input = {2, 5, 7, 72}, .filters = 72},
                         .batch_norm = {3, 11, 13, 24},
                         .attention = {.images = 2, .queries = 35, .keys = 67, .heads = 2},
                         .softmax_entropy = {.size = {2, 5, 7, 16}, .classes = 13},
                         .dice_bce = {.size = {2, 67, 63, 16}, .classes = 11},
                         .iou = {.size = {2, 67, 131, 8}, .classes = 5}};

constexpr Shapes kTiny{.convolution = {.input = {1, 1, 1, 64}, .filters = 64},
                       .batch_norm = {1, 1, 3, 8},
                       .attention = {.images = 1, .queries = 1, .keys = 1, .heads = 1},
                       .softmax_entropy = {.size = {1, 1, 1, 8}, .classes = 2},
                       .dice_bce = {.size = {1, 1, 1, 8}, .classes = 1},
                       .iou = {.size = {1, 1, 2, 8}, .classes = 1}};

double tolerance_of(DType precision) {
  if (precision == DType::bf16) return 5e-3;
  return precision == DType::f32 ? 1e-5 : 0;
}

void expect_right(const Rung& rung) {
  const Attempt attempt = rung.prepare();
  attempt.run();
  ASSERT_FALSE(attempt.expected.empty());
  for (const Expectation& expected : attempt.expected) {
    Doubles truth(expected.result.numel());
    for (size_t i = 0; i < truth.size(); ++i) truth[i] = expected.definition(i);
    EXPECT_TRUE(is_close(expected.result, truth, tolerance_of(expected.precision)));
  }
}

void expect_all_right(const Shapes& shapes) {
  const std::vector<Ladder> ladders = all_ladders(shapes);
  ASSERT_FALSE(ladders.empty());
  for (const Ladder& ladder : ladders) {
    for (const Rung& rung : ladder.rungs) {
      SCOPED_TRACE(ladder.name + "/" + rung.idea);
      if (rung.architecture <= gpu::properties().architecture) expect_right(rung);
    }
  }
}

using GpuLadders = GpuTest;

TEST_F(GpuLadders, EveryRungIsRightOnRaggedShapes) { expect_all_right(kRagged); }

TEST_F(GpuLadders, EveryRungIsRightOnTinyShapes) { expect_all_right(kTiny); }

// Those two name their kernels, where the other ladders call what a model calls.
TEST_F(GpuLadders, TheTopRungsAreWhatAModelRuns) {
  if (gpu::properties().architecture != 90) GTEST_SKIP() << "needs Hopper";
  const kernels::ConvAxis axis{.size = 32, .taps = 3, .pad = 1};
  const kernels::ConvShape shape{.batch = 1, .channels = 64, .filters = 64, .y = axis, .x = axis};
  EXPECT_EQ(kernels::choose_conv({.shape = shape, .dtype = DType::bf16, .device = Device::cuda}).name, "wgmma");
  EXPECT_EQ(kernels::attention_implementations().front().name, "mma");
}

}  // namespace
}  // namespace kerf::ladders
