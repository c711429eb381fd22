// The rules on made-up sets, of kinds and sizes that no test could hold.
#include <gmock/gmock.h>

#include "kerf/train/planning/length.h"
#include "kerf/train/planning/model_profile.h"
#include "kerf/train/planning/windows.h"

#include "support/support.h"

namespace kerf {
namespace {

constexpr StepLimits kLargeCard{.device = Device::cuda, .pixels = 3e7};
constexpr StepLimits kAnyCpu{.device = Device::cpu};

const DataProfile kAerialSet{.images = 12, .typical_size = {6000, 6000}, .is_color = true, .thickness = 35};
const DataProfile kCrackedStrip{.images = 9000, .typical_size = {2048, 8192}, .thickness = 1.5};
const DataProfile kChestScans{.images = 3, .typical_size = {200, 180}, .thickness = 40, .has_left_and_right = true};
const DataProfile kPhonePhotos{.images = 200, .typical_size = {3000, 4000}, .is_color = true, .thickness = 400};

Recipe windows_for(const DataProfile& data, StepLimits limits, Recipe recipe = {}) {
  choose_windows(recipe, data, limits);
  return recipe;
}

TEST(WindowRules, CutHugeTilesAndMirrorThemBothWays) {
  const Recipe recipe = windows_for(kAerialSet, kLargeCard);
  EXPECT_EQ(recipe.shrink, 2);
  EXPECT_EQ(recipe.crop, (Size{512, 512}));
  EXPECT_EQ(recipe.batch, 8);
  EXPECT_EQ(recipe.augmentation.flip, Mirroring::both);
  EXPECT_NEAR(count_windows(recipe, kAerialSet), 12 * 3000.0 * 3000 / (512 * 512), 1e-6);
}

TEST(WindowRules, NeverShrinkAHairline) {
  for (const StepLimits limits : {kLargeCard, kAnyCpu}) {
    const Recipe recipe = windows_for(kCrackedStrip, limits);
    EXPECT_FALSE(recipe.shrink);
    EXPECT_FALSE(recipe.size);
    EXPECT_EQ(recipe.augmentation.scale.front(), 1);
  }
}

TEST(WindowRules, ShrinkAThinLineOnlyOnACpuAndThenNeverZoomOut) {
  const DataProfile scratched{.images = 300, .typical_size = {2000, 2000}, .thickness = 5};
  EXPECT_FALSE(windows_for(scratched, kLargeCard).shrink);
  const Recipe recipe = windows_for(scratched, kAnyCpu);
  EXPECT_EQ(recipe.shrink, 3);
  EXPECT_EQ(recipe.augmentation.scale.front(), 1);
}

TEST(WindowRules, HalveASceneOfManyClassesOnACpuUnlessOneIsAHairline) {
  const auto shrink_of = [](int classes, double thickness, StepLimits limits) {
    return windows_for({.images = 300, .classes = classes, .typical_size = {1000, 2000}, .thickness = thickness},
                       limits)
        .shrink;
  };
  EXPECT_EQ(shrink_of(19, 2, kAnyCpu), 2);
  EXPECT_FALSE(shrink_of(19, 1, kAnyCpu));
  EXPECT_FALSE(shrink_of(5, 2, kAnyCpu));
  EXPECT_FALSE(shrink_of(19, 2, kLargeCard));
}

TEST(WindowRules, ShowTinySetsWholeAndKeepLeftFromRight) {
  const Recipe recipe = windows_for(kChestScans, kLargeCard);
  EXPECT_FALSE(recipe.shrink);
  EXPECT_EQ(recipe.crop, (Size{192, 160}));
  EXPECT_EQ(recipe.batch, 2);
  EXPECT_EQ(recipe.augmentation.flip, Mirroring::none);
}

TEST(WindowRules, ShrinkPhotographsOfLargeThingsAndKeepThemUpright) {
  const Recipe recipe = windows_for(kPhonePhotos, kLargeCard);
  EXPECT_EQ(recipe.shrink, 4);
  EXPECT_EQ(recipe.augmentation.flip, Mirroring::horizontal);
  EXPECT_EQ(windows_for(kPhonePhotos, kAnyCpu).shrink, 8);
}

TEST(WindowRules, FitAnyImageIntoAnyCard) {
  Random random(1);
  for (int trial = 0; trial < 500; ++trial) {
    const DataProfile data{.images = 1 + random.below(50),
                           .typical_size = {1 + random.below(1 << random.below(15)), 1 + random.below(5000)},
                           .thickness = random.uniform(0.5, 100)};
    const double pixels = 2048 << random.below(14);
    const Recipe recipe = windows_for(data, {Device::cuda, pixels});
    ASSERT_LE(*recipe.batch * recipe.crop->area(), pixels);
    ASSERT_GE(*recipe.batch, 2);
    ASSERT_TRUE(!recipe.shrink || data.thickness / *recipe.shrink >= 16);
  }
}

TEST(WindowRules, LeaveWhatTheUserSet) {
  const Recipe cut = windows_for(
      kPhonePhotos, kAnyCpu,
      {.crop = Size{700, 900}, .augmentation = {.flip = Mirroring::vertical, .scale = {1, 3}}, .batch = 21});
  EXPECT_EQ(cut.crop, (Size{700, 900}));
  EXPECT_EQ(cut.batch, 21);
  EXPECT_FALSE(cut.shrink);
  EXPECT_EQ(cut.augmentation.flip, Mirroring::vertical);
  EXPECT_THAT(cut.augmentation.scale, testing::ElementsAre(1, 3));

  const Recipe stretched = windows_for(kPhonePhotos, kAnyCpu, {.size = Size{128, 800}});
  EXPECT_EQ(stretched.crop, (Size{128, 800}));
  EXPECT_FALSE(stretched.shrink);
  EXPECT_EQ(windows_for(kPhonePhotos, kAnyCpu, {.shrink = 1}).shrink, 1);
}

TEST(WindowRules, KeepToWindowsOnlyWhereALargerViewWouldBeNew) {
  EXPECT_EQ(window_to_keep({128, 128}, {}), (Size{128, 128}));
  EXPECT_EQ(window_to_keep({512, 512}, {.has_global_pooling = true}), (Size{512, 512}));
  EXPECT_EQ(window_to_keep({512, 512}, {.has_attention = true}), (Size{512, 512}));
  EXPECT_FALSE(window_to_keep({512, 512}, {}));
  EXPECT_FALSE(window_to_keep({352, 480}, {}));
}

TEST(LengthRules, GiveASmallSetFewerStepsButMorePasses) {
  const double small = steps_to_learn(20, true);
  const double large = steps_to_learn(20000, true);
  EXPECT_LT(small, large);
  EXPECT_GT(small / 20, 10 * large / 20000);
}

TEST(LengthRules, KeepACpuWithinItsWorkHoweverLargeTheSet) {
  for (const Effort effort :
       {Effort{.steps_per_pass = 30000, .val_images = 5000, .per_val_image = 1.4},
        Effort{.steps_per_pass = 2, .val_images = 3, .per_val_image = 45}, Effort{.steps_per_pass = 90}}) {
    const Length length = length_for_steps({}, effort, 70000, 850);
    EXPECT_NEAR(*length.epochs * *length.steps_per_epoch, 850, 0.05 * 850);
    EXPECT_LT(effort.of_run(length), 1.45 * 850);
  }
}

TEST(LengthRules, GiveFoldsOfOneSetOneLength) {
  EXPECT_EQ(length_for_steps({}, {.steps_per_pass = 31, .val_images = 128, .per_val_image = 0.1}, 6100, {}),
            length_for_steps({}, {.steps_per_pass = 32, .val_images = 120, .per_val_image = 0.1}, 6100, {}));
}

TEST(LengthRules, FillABudgetWithoutExceedingIt) {
  Random random(2);
  for (int trial = 0; trial < 500; ++trial) {
    const Effort effort{.steps_per_pass = 1 + random.below(3000),
                        .val_images = random.below(2000),
                        .per_val_image = random.uniform(0.01, 5),
                        .per_epoch = random.uniform(0, 3)};
    const double budget = 100 << random.below(12);
    const Length asked = trial % 2 == 0 ? Length{} : Length{.epochs = 1 << 20};
    const Length length = length_for_budget(asked, effort, budget);
    ASSERT_THAT(effort.of_run(length), testing::AllOf(testing::Le(budget), testing::Ge(0.9 * budget)));
    ASSERT_GT(*length.epochs * *length.steps_per_epoch, 0.5 * budget);
  }
}

TEST(LengthRules, KeepWhatTheUserSetWhereItFits) {
  const Effort effort{.steps_per_pass = 10, .val_images = 5, .per_val_image = 0.2};
  EXPECT_EQ(length_for_budget({.epochs = 3}, effort, 1000), Length{.epochs = 3});
  EXPECT_EQ(length_for_budget({.steps_per_epoch = 99}, effort, 1002), (Length{.epochs = 10, .steps_per_epoch = 99}));
  EXPECT_EQ(length_for_steps({.steps_per_epoch = 50, .val_images = 4}, effort, 400, {}), (Length{8, 50, 4}));
  EXPECT_EQ(length_for_budget({}, effort, -5), (Length{1, 1, 1}));
}

TEST(ModelProfile, CountsWhatPyTorchCounts) {
  const ModelProfile profile = profile_of(ModelSpec{.encoder = "resnet18",
                                                    .classes = std::vector<std::string>(8),
                                                    .normalization = {std::vector(8, 0.0), std::vector(8, 1.0)}});
  // torch.utils.flop_counter on smp.Unet("resnet18", in_channels=8, classes=8), halved.
  EXPECT_DOUBLE_EQ(profile.multiply_adds, 87296);
  EXPECT_EQ(profile.classifier_bias, "segmentation_head.0.bias");
  EXPECT_EQ(profile.statistics_lag, 10);
  EXPECT_FALSE(profile.has_attention);
  EXPECT_FALSE(profile.has_global_pooling);
  EXPECT_TRUE(
      profile_of(ModelSpec{.architecture = "pspnet", .encoder = "resnet18", .classes = {"a"}}).has_global_pooling);
}

}  // namespace
}  // namespace kerf
