#include "kerf/data/unlabeled_images.h"

#include <gmock/gmock.h>

#include "kerf/data/batches.h"
#include "kerf/data/held_out.h"
#include "kerf/data/image_file.h"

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
    write_file(folder / name, encode_png(random_integers({9, 9, 3}, {Device::cpu, DType::u8}, ++seed, 0, 255)));
  }
  write_even_picture(folder / "a_L.png", 3, DType::u8, 1);
  write_even_picture(folder / "blank.png", 3, DType::u8, 0);
  const auto names_of = [](const UnlabeledImages& images) {
    std::vector<std::string> names;
    for (const Sample& sample : images.samples()) names.push_back(sample.name);
    return names;
  };
  const UnlabeledImages all(folder.path());
  ASSERT_THAT(names_of(all), ElementsAre("a.png", "a_flipped.png", "b.png", "blank.png", "test/c.png"));
  EXPECT_THAT(names_of(without_held_out(all, {all.samples()[2].digest})),
              ElementsAre("a.png", "a_flipped.png", "blank.png"));
  EXPECT_EQ(without_held_out(all.only(std::vector{4})).size(), 1);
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
