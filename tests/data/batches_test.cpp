#include "kerf/data/batches.h"

#include <set>

#include <gmock/gmock.h>

#include "kerf/base/error.h"
#include "kerf/tensor/labels.h"

#include "support/support.h"

namespace kerf {
namespace {

constexpr Size kCrop{12, 16};

// Images of mixed sizes, each equal to its mask: stripes whose values name the example.
Examples striped_examples() {
  Examples examples{.format = {.channels = 1}};
  for (int index = 0; index < 7; ++index) examples.sizes.push_back({9 + 2 * index, 23 - index});
  examples.image = [sizes = examples.sizes](int index) {
    std::vector<uint8_t> pixels(sizes[index].area());
    for (size_t at = 0; at < pixels.size(); ++at) pixels[at] = 1 + 30 * index + at % 29;
    return Tensor::from(pixels, {sizes[index].height, sizes[index].width, 1});
  };
  examples.mask = examples.image;
  return examples;
}

std::pair<Doubles, Doubles> batch_of(Batches& batches, int step, Device device) {
  const Tensor input = poisoned({3, kCrop.height, kCrop.width, 8}, {device, DType::f32});
  const Tensor unchanged = Tensor::from<float>({0, 0, 0, 0, 0, 0, 0, 0, 1, 0, 0, 0, 0, 0, 0, 0}, device);
  batches.select(step);
  const Tensor labels = batches.render(unchanged, input);
  return {to_doubles(input), to_doubles(labels)};
}

TEST(BatchOrder, ShowsNoExampleTwiceInAnEpochAndEachOverSeveral) {
  BatchOrder order(17, 8, 1);
  ASSERT_EQ(order.steps_per_epoch(), 2);
  std::set<int> ever;
  for (int epoch = 0; epoch < 4; ++epoch) {
    std::set<int> shown;
    for (const int step : {2 * epoch, 2 * epoch + 1}) {
      for (const int index : order(step)) shown.insert(index);
    }
    EXPECT_EQ(shown.size(), 16);
    ever.merge(shown);
  }
  EXPECT_EQ(ever.size(), 17);
  EXPECT_EQ(order(3), BatchOrder(17, 8, 1)(3));
  EXPECT_NE(order(3), BatchOrder(17, 8, 2)(3));
}

KERF_TEST_ON_BOTH_DEVICES(TrainingBatches);

TEST_P(TrainingBatches, MoveImageAndMaskAlikeAndAreVoidOutside) {
  Augmentation moves = Augmentation::none();
  moves.flip = Mirroring::both;
  moves.shift = 0.2;
  Batches batches(striped_examples(), {.batch = 3, .framing = {.crop = kCrop, .augmentation = moves}}, device());
  std::set<double> seen;
  for (int step = 0; step < 8; ++step) {
    const auto [input, labels] = batch_of(batches, step, device());
    for (size_t pixel = 0; pixel < labels.size(); ++pixel)
      ASSERT_EQ(input[pixel * 8], labels[pixel] == kVoid ? 0 : labels[pixel]);
    seen.insert(labels.begin(), labels.end());
  }
  EXPECT_EQ(seen.size(), 7 * 29 + 1);
}

TEST_P(TrainingBatches, AreTheSameStreamedAsResident) {
  Batches resident(striped_examples(), {.batch = 3, .framing = {.crop = kCrop}}, device());
  Batches streamed(striped_examples(), {.batch = 3, .framing = {.crop = kCrop}, .resident_bytes = 100}, device());
  ASSERT_FALSE(resident.is_streaming());
  ASSERT_TRUE(streamed.is_streaming());
  for (const int step : {0, 0, 1, 2, 3, 4, 9, 10}) {
    EXPECT_EQ(batch_of(streamed, step, device()), batch_of(resident, step, device())) << step;
  }
}

TEST(StreamedBatches, PassOnADecodersError) {
  Examples examples = striped_examples();
  examples.image = [](int /*index*/) -> Tensor { fail("a.png is gone"); };
  Batches streamed(examples, {.batch = 3, .framing = {.crop = kCrop}, .resident_bytes = 100}, Device::cpu);
  EXPECT_EQ(error_of([&] { streamed.select(0); }), "a.png is gone");
}

TEST(Framing, ZoomsWithinItsRangeAndStaysInsideALargerImage) {
  const Framing framing{.size = Size{100, 200}, .crop = {32, 48}};
  int flips = 0;
  for (int seed = 0; seed < 200; ++seed) {
    const kernels::View view = framing.draw({300, 400}, Random(seed));
    EXPECT_THAT(3 / view.y.step, testing::AllOf(testing::Ge(0.75), testing::Le(1.5)));
    EXPECT_NEAR(std::abs(view.x.step) / view.y.step, 2.0 / 3, 1e-6);
    for (const float centre : {0.5f, 47.5f}) EXPECT_NEAR(view.x.origin + centre * view.x.step, 200, 200);
    flips += static_cast<int>(view.x.step < 0);
  }
  EXPECT_NEAR(flips, 100, 25);
}

}  // namespace
}  // namespace kerf
