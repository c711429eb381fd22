// A model that must see large images in windows like those of its training.
#include <gmock/gmock.h>

#include "kerf/kernels/resample/place.h"
#include "kerf/models/model.h"

#include "support/seeded.h"
#include "support/support.h"

namespace kerf {
namespace {

KERF_TEST_ON_BOTH_DEVICES(Windows);

TEST(WindowAxis, LeavesWholeWhatIsLittleLongerThanAWindow) {
  EXPECT_EQ(WindowAxis::over(40, 128).window, 40);
  EXPECT_EQ(WindowAxis::over(192, 128).count(), 1);
  EXPECT_EQ(WindowAxis::over(193, 128).count(), 2);
  EXPECT_EQ(WindowAxis::over(1250, 128).count(), 13);
}

TEST_P(Windows, BlendingUndoesCutting) {
  Random random(1);
  for (int trial = 0; trial < 30; ++trial) {
    const Size size{1 + random.below(20), 1 + random.below(20)};
    const WindowGrid grid = WindowGrid::over(size, {1 + random.below(9), 1 + random.below(9)});
    const Target target{device(), trial % 2 == 0 ? DType::f32 : DType::bf16};
    const Tensor images = random_tensor({2, size.height, size.width, 16}, target, trial);
    ASSERT_TRUE(is_close(kernels::blend_windows(kernels::cut_windows(images, grid), grid), to_doubles(images), 1e-5));
  }
}

TEST_P(Windows, AWindowHasLessSayNearItsEdge) {
  // Two windows of 8 share pixels 6 and 7. One is all 0, and the other all 1.
  Doubles values(2 * 8 * 8);
  std::fill(values.begin() + 8 * 8, values.end(), 1);
  const Tensor windows = from_doubles(values, {2, 1, 8, 8}, {device(), DType::f32});
  const Doubles blended = to_doubles(kernels::blend_windows(windows, WindowGrid::over({1, 14}, {1, 8})));
  const Doubles expected{0, 0, 0, 0, 0, 0, 1 / 5.0, 4 / 5.0, 1, 1, 1, 1, 1, 1};
  for (size_t x = 0; x < expected.size(); ++x) EXPECT_NEAR(blended[8 * x], expected[x], 1e-6) << x;
}

Tensor columns_of(const Tensor& maps, int first, int count) {
  Nhwc shape = maps.nhwc();
  shape.w = count;
  Tensor part = Tensor::empty(shape, maps.dtype());
  kernels::place(maps, {.x = -first}, {part});
  return part;
}

TEST(WindowedModel, AnswersInALargeImageAsItDoesInItsWindowAlone) {
  ModelSpec spec{.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b"}, .image_dtype = DType::f32};
  spec.normalization = {.mean = std::vector(8, 0.0), .deviation = std::vector(8, 1.0)};
  const Tensor images = random_tensor({2, 32, 104, 8}, {Device::cpu, DType::f32}, 1);
  // Windows begin at 0, 24, 48 and 72, and only the third holds pixels 56 to 71.
  const auto agrees_with_the_third_window = [&](std::optional<Size> window) {
    spec.window = window;
    const Model model(*spec_in(to_metadata(spec), "a file"), {Device::cpu, DType::f32});
    seeded::set_weights(model.parameters(), 1);
    const Tensor alone = model.logits(columns_of(images, 48, 32));
    return is_close(columns_of(model.logits(images), 56, 16), to_doubles(columns_of(alone, 8, 16)), 1e-4);
  };
  EXPECT_TRUE(agrees_with_the_third_window(Size{32, 32}));
  EXPECT_FALSE(agrees_with_the_third_window(std::nullopt));
}

}  // namespace
}  // namespace kerf
