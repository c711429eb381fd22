#include "kerf/data/profile.h"

#include <gmock/gmock.h>

#include "kerf/data/batches.h"
#include "kerf/data/image_format.h"

#include "support/support.h"

namespace kerf {
namespace {

constexpr Size kPaintedSize{60, 100};

/// Twelve examples of three classes, whose labels are paint(example, y, x).
Examples painted_examples(const std::function<int(int, int, int)>& paint, bool multilabel = false) {
  Examples examples{.format = {.channels = 1}, .planes = multilabel ? 3 : 1, .multilabel = multilabel};
  std::vector<Tensor> masks;
  for (int example = 0; example < 12; ++example) {
    const Tensor& mask =
        masks.emplace_back(Tensor::zeros({kPaintedSize.height, kPaintedSize.width, examples.planes}, DType::u8));
    std::vector<int64_t>& pixels = examples.class_pixels.emplace_back(3);
    for (int at = 0; at < kPaintedSize.area(); ++at) {
      const int label = paint(example, at / kPaintedSize.width, at % kPaintedSize.width);
      mask.data<uint8_t>()[multilabel ? 3 * at + label : at] = multilabel ? 1 : label;
      ++pixels[label];
    }
    examples.sizes.push_back(kPaintedSize);
  }
  examples.mask = [masks](int example) { return masks[example]; };
  examples.image = [](int /*example*/) {
    return Tensor::zeros({kPaintedSize.height, kPaintedSize.width, 1}, DType::u8);
  };
  return examples;
}

// One example in twelve has a speck of 2 x 2, in a corner.
int one_speck(int example, int y, int x) { return example == 7 && y < 2 && x >= 98 ? 2 : 0; }

TEST(DataProfile, MeasuresTheWidthOfALine) {
  for (const bool multilabel : {false, true}) {
    for (const int width : {1, 2, 7}) {
      const auto line = [&](int example, int /*y*/, int x) { return x > 7 * example && x <= 7 * example + width; };
      const DataProfile profile = profile_of(painted_examples(line, multilabel), {90, 90, 90});
      EXPECT_DOUBLE_EQ(profile.thickness, width);
      EXPECT_EQ(profile.has_rare_class, width < 5);
      EXPECT_FALSE(profile.is_color || profile.has_up_and_down || profile.has_left_and_right);
    }
  }
}

TEST(DataProfile, FindsClassesThatKeepToASide) {
  const DataProfile sky = profile_of(painted_examples([](int, int y, int) { return y < 20; }), {90, 91, 99});
  EXPECT_EQ(sky.classes, 2);
  EXPECT_TRUE(sky.is_color && sky.has_up_and_down);
  EXPECT_FALSE(sky.has_left_and_right);

  const auto lungs = [](int, int, int x) { return (x / 20 == 1 ? 1 : 0) + (x / 20 == 3 ? 2 : 0); };
  EXPECT_TRUE(profile_of(painted_examples(lungs), {30000}).has_left_and_right);
  const auto either_way = [&](int example, int y, int x) { return lungs(example, y, example % 2 == 0 ? x : 99 - x); };
  EXPECT_FALSE(profile_of(painted_examples(either_way), {30000}).has_left_and_right);
}

int windows_with_a_speck(const Examples& examples, const BatchOptions& options) {
  Batches batches(examples, options, Device::cpu);
  const Tensor input = Tensor::empty({options.batch, 16, 16, 8}, DType::f32);
  int found = 0;
  for (int step = 0; step < 25; ++step) {
    batches.select(step);
    const Tensor labels = batches.render(Tensor::zeros({2, 8}, DType::f32), input);
    for (int window = 0; window < options.batch; ++window) {
      const Doubles values = to_doubles(labels.slice(window, 1));
      EXPECT_THAT(values, testing::Each(testing::Ne(255))) << "a window left its image";
      bool has_speck = false;
      for (size_t at = examples.planes - 1; at < values.size(); at += examples.planes) has_speck |= values[at] > 0;
      found += static_cast<int>(has_speck);
    }
  }
  return found;
}

TEST(RareCrops, ShowASpeckInTheirShareOfTheWindows) {
  BatchOptions options{
      .batch = 4,
      .framing = {.crop = {16, 16}, .augmentation = {.flip = Mirroring::both, .scale = {2, 3}}, .shrink = 2}};
  for (const bool multilabel : {false, true}) {
    const Examples examples = painted_examples(one_speck, multilabel);
    options.rare_share = 0;
    EXPECT_LE(windows_with_a_speck(examples, options), 1);
    options.rare_share = 0.25;
    options.resident_bytes = multilabel ? 100 : 1 << 20;
    EXPECT_THAT(windows_with_a_speck(examples, options), testing::AnyOf(25, 26));
  }
}

TEST(ImageSummary, OfALargeImageOfExtremesDoesNotOverflow) {
  const Tensor image = Tensor::empty({3001, 3000, 1}, DType::u8);
  image.fill_bytes(255);
  image.slice(0, 1).fill_bytes(0);
  const ImageSummary summary = summarise_image(image, "");
  const double white = 3000.0 / 3001;
  EXPECT_NEAR(summary.mean[0], 255 * white, 1e-9);
  EXPECT_NEAR(summary.variance[0], 255 * 255 * white * (1 - white), 1e-6);
}

}  // namespace
}  // namespace kerf
