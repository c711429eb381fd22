#include "kerf/eval/segmenter.h"

#include <gmock/gmock.h>

#include "kerf/data/image_file.h"
#include "kerf/eval/predict.h"
#include "kerf/models/model.h"

#include "support/seeded.h"

namespace kerf {
namespace {

class SegmenterTest : public testing::Test {
 protected:
  void SetUp() override {
    const Model model({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b", "c"}, .shrink = 2}, {});
    seeded::set_weights(model.parameters(), 1);
    save_safetensors(file, model.to_file());
    Random random(1);
    for (uint8_t& value : picture.span<uint8_t>()) value = random.below(256);
    write_file(folder / "image.png", encode_png(picture));
  }

  std::vector<uint8_t> mask_of_command() const {
    predict({.runs = {file}, .images = folder / "image.png", .out = folder / "out", .overwrite = true, .compute = cpu});
    return read_image_file(folder / "out/image.png").pixels.to_vector<uint8_t>();
  }

  TemporaryFolder folder;
  fs::path file = folder / "model.safetensors";
  ComputeOptions cpu{.device = "cpu", .precision = Precision::f32};
  Tensor picture = Tensor::empty({70, 90, 3}, DType::u8);
};

TEST_F(SegmenterTest, GivesTheMasksOfTheCommandWithAndWithoutRules) {
  const std::vector<uint8_t> plain = Segmenter(file, cpu).predict(picture.span<uint8_t>(), {70, 90});
  EXPECT_EQ(plain, mask_of_command());

  const Ensemble ensemble({file}, {});
  const Rule nothing_passes{.min_total = 10'000};
  save_rules({.file = default_rules_file(ensemble), .rules = {{}, nothing_passes, nothing_passes}}, ensemble);
  const std::vector<uint8_t> ruled = Segmenter(file, cpu).predict(picture).to_vector<uint8_t>();
  EXPECT_EQ(ruled, mask_of_command());
  EXPECT_NE(ruled, plain);
}

TEST_F(SegmenterTest, GivesProbabilitiesAndRefusesWhatIsNoImage) {
  const Segmenter model(file, cpu);
  const Tensor probabilities = model.probabilities(picture);
  ASSERT_EQ(probabilities.shape(), (Shape{70, 90, 3}));
  const std::span<float> first = probabilities.span<float>().first(3);
  EXPECT_NEAR(first[0] + first[1] + first[2], 1, 1e-5);
  EXPECT_EQ(std::ranges::max_element(first) - first.begin(), model.predict(picture).span<uint8_t>()[0]);

  EXPECT_THAT(error_of([&] { model.predict(picture.span<uint8_t>(), {70, 91}); }), testing::HasSubstr("70x91"));
  EXPECT_THAT(error_of([&] { model.predict(picture.view({70, 270})); }), testing::HasSubstr("[70, 270]"));
}

}  // namespace
}  // namespace kerf
