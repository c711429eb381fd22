#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kerf/base/text.h"

#include "cli/program.h"

namespace kerf {
namespace {

/// Each architecture, on a small encoder. Not on EfficientNet, whose running statistics lag by hundreds of steps.
using Overfitting = testing::TestWithParam<std::string>;
INSTANTIATE_TEST_SUITE_P(, Overfitting,
                         testing::Values("unet:resnet18", "unet-classic:none", "deeplabv3:resnet18",
                                         "deeplabv3plus:resnet18", "pspnet:resnet18", "segformer:mit-b0",
                                         "trans4trans:pvtv2-b0"));

TEST_P(Overfitting, LearnsTwoStreetScenesByHeart) {
  KERF_REAL_DATA(camvid, "camvid");
  const TemporaryFolder folder;
  for (const std::string name : {"0006R0_f01290", "0016E5_04590"}) {
    write_file(folder / "data/images" / (name + ".jpg"), read_file(camvid / "train" / (name + ".jpg")));
    write_file(folder / "data/masks" / (name + ".png"), read_file(camvid / "trainannot" / (name + ".png")));
  }
  const Words model = split(GetParam(), ':');
  const std::string run = folder / "run";
  expect_kerf(
      Words{"train", folder / "data", "--out", run, "--model", model[0], "--encoder", model[1]} +
      split("--weights none --void 11 --classes 11 --train-on-all --size 32x64 --epochs 50 --lr 0.003 --loss ce "
            "--flip none --scale 1,1 --contrast 0 --brightness 0 --precision f32",
            ' '));

  EXPECT_GT(nlohmann::json::parse(expect_kerf({"eval", run, "--split", "train", "--json"}))["pixel_accuracy"], 0.8);
  expect_kerf({"predict", run, folder / "data/images", "--out", folder / "masks"});
  EXPECT_TRUE(fs::exists(folder / "masks/0006R0_f01290.png"));
}

}  // namespace
}  // namespace kerf
