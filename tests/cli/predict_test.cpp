#include <nlohmann/json.hpp>

#include "kerf/train/demo_data.h"

#include "cli/program.h"

namespace kerf {
namespace {

TEST(Predict, WritesMasksThatScoreWhatEvalSaid) {
  const TemporaryFolder folder;
  const fs::path data = folder / "data";
  const fs::path run = folder / "run";
  const fs::path masks = folder / "masks";
  write_demo_data(data, {.train = 8, .val = 2, .test = 3, .size = {40, 33}});
  expect_kerf({"train", data, "--out", run, "--model", "pspnet", "--encoder", "resnet18", "--weights", "none",
               "--epochs", "1", "--batch", "4", "--class-weights", "1,30,30"});

  const auto json_from = [](const Words& call) { return nlohmann::json::parse(expect_kerf(call + Words{"--json"})); };
  const nlohmann::json evaluated = json_from({"eval", run, data, "--split", "test"});
  ASSERT_LT(evaluated.at("confusion")[0][0], evaluated.at("pixels")[0]) << "blank masks would prove little";
  EXPECT_TRUE(is_refused({"eval", run, data, "--classes", "4"}, 1, "predicts 3 classes"));

  const Words predict{"predict", run / "best.safetensors", data / "test/images", "--out", masks};
  EXPECT_EQ(json_from(predict).at("images"), 3);
  EXPECT_TRUE(is_refused(predict, 1, "--overwrite"));

  const nlohmann::json scored = json_from({"score", masks, data / "test/masks", "--classes", "3"});
  for (const char* field : {"images", "confusion", "iou", "miou", "pixel_accuracy"}) {
    EXPECT_EQ(scored.at(field), evaluated.at(field)) << field;
  }
}

}  // namespace
}  // namespace kerf
