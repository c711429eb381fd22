#include "kerf/autograd/rearrange_ops.h"

#include <gmock/gmock.h>

#include "kerf/kernels/resample/max_pool.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

KERF_TEST_ON_ALL_TARGETS(RearrangeOps);

TEST_P(RearrangeOps, PixelShuffle) {
  const Nhwc input{2, 2, 3, 40};
  const auto definition = [&](const Inputs& in) {
    return tabulate({2, 4, 6, 16}, [&](int n, int y, int x, int c) {
      return c < 10 ? in[0][input.offset(n, y / 2, x / 2) + 4 * c + 2 * (y % 2) + x % 2] : 0;
    });
  };
  expect_matches_definition(
      {random_tensor(input, GetParam(), 1)}, [](const Vars& in) { return pixel_shuffle(in[0]); }, definition,
      tolerance());
}

TEST_P(RearrangeOps, ReflectToMultiple) {
  const Nhwc input{2, 5, 6, 8};
  const std::array rows{0, 1, 2, 3, 4, 3, 2, 1};
  const std::array columns{0, 1, 2, 3, 4, 5, 4, 3};
  const auto definition = [&](const Inputs& in) {
    return tabulate({2, 8, 8, 8},
                    [&](int n, int y, int x, int c) { return in[0][input.offset(n, rows[y], columns[x]) + c]; });
  };
  expect_matches_definition(
      {random_tensor(input, GetParam(), 1)}, [](const Vars& in) { return reflect_to_multiple(in[0], 8); }, definition,
      tolerance());
  EXPECT_THAT(error_of([] { reflect_to_multiple(random_tensor({1, 4, 8, 8}, GetParam(), 1), 8); }),
              testing::HasSubstr("too small"));
}

// The sizes are those of torch.nn.MaxPool2d with ceil_mode.
TEST(PoolWindow, RoundsUpAsPyTorchDoes) {
  const PoolWindow stem{.size = 3, .stride = 2, .pad = 1, .rounds_up = true};
  EXPECT_EQ(stem.outputs(256), 129);
  EXPECT_EQ(stem.outputs(257), 129);
  EXPECT_EQ((PoolWindow{.size = 2, .stride = 2, .pad = 1, .rounds_up = true}.outputs(5)), 3);
}

}  // namespace
}  // namespace kerf
