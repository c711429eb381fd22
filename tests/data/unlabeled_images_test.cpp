#include "kerf/data/unlabeled_images.h"

#include <gmock/gmock.h>

#include "kerf/data/batches.h"
#include "kerf/data/held_out.h"
#include "kerf/data/image_file.h"
#include "kerf/data/mask_signs.h"

#include "support/support.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

std::vector<std::string> taken_for_images(const std::vector<std::string>& names) {
  std::vector<FoundFile> files;
  files.reserve(names.size());
  for (const std::string& name : names) files.push_back({.name = name});
  remove_masks(files);
  std::vector<std::string> left;
  left.reserve(files.size());
  for (const FoundFile& file : files) left.push_back(file.name);
  return left;
}

void write_even_picture(const fs::path& file, int channels, DType dtype, int value) {
  write_file(file, encode_png(from_doubles(Doubles(4 * 6 * channels, value), {4, 6, channels}, {Device::cpu, dtype})));
}

void write_noise_picture(const fs::path& file, int seed, int channels = 3) {
  write_file(file, encode_png(random_integers({9, 9, channels}, {Device::cpu, DType::u8}, seed, 0, 255)));
}

std::vector<std::string> names_of(const UnlabeledImages& images) {
  std::vector<std::string> names;
  for (const Sample& sample : images.samples()) names.push_back(sample.name);
  return names;
}

TEST(UnlabeledImages, AreToldFromMasksByName) {
  EXPECT_THAT(taken_for_images({"1.png", "1_mask.png", "2.png"}), ElementsAre("1.png", "2.png"));
  EXPECT_THAT(taken_for_images({"a.jpg", "a.png", "b.jpg", "b.jpg.png", "c.png"}),
              ElementsAre("a.jpg", "b.jpg", "c.png"));
  EXPECT_THAT(taken_for_images({"train/a.png", "trainannot/a.png"}), ElementsAre("train/a.png"));
  EXPECT_THAT(taken_for_images({"crack_seg/images/img_1.png", "crack_seg/masks/x/img_1.png"}),
              ElementsAre("crack_seg/images/img_1.png"));
  EXPECT_THAT(taken_for_images({"crack_seg/a.png", "crack_seg/a_gt.png"}), ElementsAre("crack_seg/a.png"));
  EXPECT_THAT(taken_for_images({"JPEGImages/a.jpg", "SegmentationClass/a.png", "SegmentationObject/a.png"}),
              ElementsAre("JPEGImages/a.jpg"));
  EXPECT_THAT(taken_for_images({"gtFine/x/a_gtFine_color.png", "leftImg8bit/x/a_leftImg8bit.png"}),
              ElementsAre("leftImg8bit/x/a_leftImg8bit.png"));
  EXPECT_THAT(taken_for_images({"label_1.jpg", "label_2.jpg"}), ElementsAre("label_1.jpg", "label_2.jpg"));
}

TEST(UnlabeledImages, AreToldFromMasksThatAddAWordToTheirNames) {
  EXPECT_THAT(taken_for_images({"x/a.jpg", "x/a_L.png", "y/a.jpg", "y/a_P.png"}), ElementsAre("x/a.jpg", "y/a.jpg"));
  for (const char* photograph : {"a_back.jpg", "a_1.png", "other/a_back.png"}) {
    EXPECT_THAT(taken_for_images({"a.jpg", photograph}), ElementsAre("a.jpg", photograph));
  }

  const TemporaryFolder folder;
  write_noise_picture(folder / "stills/a.png", 1);
  write_noise_picture(folder / "stills/a_back.png", 2);
  for (const char* mask : {"stills/a_L.png", "approved/a_P.png"}) write_file(folder / mask, "refused");
  EXPECT_THAT(names_of(UnlabeledImages(folder.path())), ElementsAre("stills/a.png", "stills/a_back.png"));
}

TEST(UnlabeledImages, MakeBatchesWithoutOpeningAMask) {
  const TemporaryFolder folder;
  write_even_picture(folder / "a.png", 3, DType::u8, 50);
  write_even_picture(folder / "b.png", 1, DType::u8, 50);
  write_file(folder / "a_mask.png", "this would be refused");
  const UnlabeledImages images(folder.path());
  EXPECT_EQ(images.size(), 2);
  EXPECT_THAT(images.format().mean, ElementsAre(50, 50, 50));

  images.drop_cache();
  Batches batches(images.examples(), {.batch = 2, .framing = {.crop = {4, 6}, .augmentation = Augmentation::none()}},
                  Device::cpu);
  const Tensor input = poisoned({2, 4, 6, 8}, {Device::cpu, DType::f32});
  batches.select(0);
  EXPECT_FALSE(batches.render(Tensor::from<float>({0, 0, 0, 0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 1, 1, 1}), input));
  EXPECT_EQ(std::ranges::count(input.span<float>(), 50), 2 * 4 * 6 * 3);
}

TEST(UnlabeledImages, LeaveOutUnnamedMasksAndHeldOutImages) {
  const TemporaryFolder folder;
  for (int seed = 0; const char* name : {"a.png", "a_flipped.png", "b.png", "test/c.png"}) {
    write_noise_picture(folder / name, ++seed);
  }
  write_even_picture(folder / "a_1.png", 3, DType::u8, 1);
  write_even_picture(folder / "blank.png", 3, DType::u8, 0);
  const UnlabeledImages all(folder.path());
  ASSERT_THAT(names_of(all), ElementsAre("a.png", "a_flipped.png", "b.png", "blank.png", "test/c.png"));
  EXPECT_THAT(names_of(without_held_out(all, {all.samples()[2].digest})),
              ElementsAre("a.png", "a_flipped.png", "blank.png"));
  EXPECT_EQ(without_held_out(all.only(std::vector{4})).size(), 1);
  EXPECT_THAT(names_of(UnlabeledImages(folder.path(), {.mask_colors = 1})),
              testing::Not(testing::Contains("blank.png")));
}

TEST(UnlabeledImages, KnowAHeldOutGreyImageAmongColourOnes) {
  const TemporaryFolder folder;
  write_noise_picture(folder / "val/images/grey.png", 1, /*channels=*/1);
  write_noise_picture(folder / "train/images/colour.png", 2);
  for (const char* mask : {"val/masks/grey.png", "train/masks/colour.png"}) {
    write_file(folder / mask, encode_png(random_integers({9, 9, 1}, {Device::cpu, DType::u8}, 0, 0, 1)));
  }
  const Dataset data = Dataset::open(folder.path());
  const uint64_t stored_digest = data.samples()[data.split().val.front()].digest;

  write_noise_picture(folder / "new/copy.png", 1, /*channels=*/1);
  write_noise_picture(folder / "new/other.png", 3);
  const UnlabeledImages images(folder / "new", {.format = kernels::PixelFormat{3, DType::u8}});
  EXPECT_THAT(names_of(without_held_out(images, {stored_digest})), ElementsAre("other.png"));
  EXPECT_THAT(names_of(without_held_out(images, data)), ElementsAre("other.png"));
}

TEST(UnlabeledImages, ListAllThatAModelCannotTake) {
  const TemporaryFolder folder;
  write_even_picture(folder / "deep.png", 3, DType::u16, 900);
  write_even_picture(folder / "fine.png", 1, DType::u8, 50);
  write_file(folder / "torn.jpg", "");
  UnlabeledOptions options{.format = kernels::PixelFormat{3, DType::u8}};
  EXPECT_THAT(error_of([&] { UnlabeledImages(folder.path(), options); }),
              AllOf(HasSubstr("deep.png holds samples of u16"), HasSubstr("torn.jpg")));

  fs::remove(folder / "deep.png");
  options.reading.skip_unreadable = true;
  const UnlabeledImages images(folder.path(), options);
  ASSERT_EQ(images.size(), 1);
  EXPECT_EQ(images.image(0).shape(), Shape({4, 6, 3}));
}

}  // namespace
}  // namespace kerf
