#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kerf/data/image_file.h"
#include "kerf/models/model.h"

#include "cli/program.h"

namespace kerf {
namespace {

class InspectCommand : public testing::Test {
 protected:
  void SetUp() override {
    const Model start({.architecture = "pspnet", .encoder = "resnet18", .classes = {"steel", "crack"}}, {});
    start.parameters().initialize(1);
    save_safetensors(model, start.to_file());
    write_file(image, encode_png(random_integers({48, 64, 3}, {Device::cpu, DType::u8}, 1, 0, 60)));
  }

  Words call(const std::string& run, const Words& more) const {
    return Words{"inspect", run, image, "--out", page} + on_cpu + more;
  }

  TemporaryFolder folder;
  std::string model = folder / "model.safetensors";
  std::string image = folder / "dusk" / "a.png";
  std::string page = folder / "page.html";
  Words on_cpu{"--device", "cpu", "--precision", "f32"};
};

TEST_F(InspectCommand, AModelAdaptedToOneImageStoresThatImagesStatistics) {
  const std::string adapted = folder / "adapted";
  expect_kerf(Words{"adapt", model, folder / "dusk", "--out", adapted} + on_cpu);
  const auto printed = nlohmann::json::parse(expect_kerf(call(adapted, {"--json", "--pixel", "7,60"})));
  EXPECT_EQ(printed["pixel"], (std::vector{7, 60}));
  EXPECT_TRUE(fs::equivalent(printed["before"].get<std::string>(), model));

  const nlohmann::json& after = printed["batch_norms"][0];
  const nlohmann::json& before = printed["batch_norms_before"][0];
  constexpr double kPixels = 24 * 32;
  Doubles unbiased = after["image_variance"];
  for (double& variance : unbiased) variance *= kPixels / (kPixels - 1);
  EXPECT_LT(relative_error(after["image_mean"], after["mean"]), 1e-4);
  EXPECT_LT(relative_error(unbiased, after["variance"]), 1e-4);
  EXPECT_EQ(before["image_mean"], after["image_mean"]);
  EXPECT_EQ(before["mean"], Doubles(64, 0));

  fs::remove(model);
  const Outcome alone = run_kerf(call(adapted, {"--overwrite"}));
  EXPECT_EQ(alone.status, 0);
  EXPECT_THAT(alone.err, testing::HasSubstr("but it is gone"));
}

TEST_F(InspectCommand, RefusesWrongCallsAndKeepsAPageThatExists) {
  EXPECT_TRUE(is_refused({"inspect", model, image}, 2, "--out is missing"));
  EXPECT_TRUE(is_refused({"inspect", model, image, "--out", image, "--overwrite"}, 2, ".html"));
  EXPECT_TRUE(is_refused(call(model, {"--pixel", "5"}), 2, "a row and a column"));
  EXPECT_TRUE(is_refused(call(model, {"--pixel", "48,0"}), 2, "rows 0 to 47"));
  EXPECT_TRUE(is_refused(call(model, {"--class", "crak"}), 2, "did you mean crack"));

  const std::string other = folder / "other.safetensors";
  save_safetensors(other, Model({.architecture = "pspnet", .encoder = "mit-b0", .classes = {"a", "b"}}, {}).to_file());
  EXPECT_TRUE(is_refused(call(model, {"--before", other}), 1, "pspnet on mit-b0"));
  EXPECT_FALSE(fs::exists(page));

  write_file(page, "mine");
  EXPECT_TRUE(is_refused(call(model, {}), 1, "--overwrite"));
  EXPECT_EQ(read_file(page), "mine");
}

}  // namespace
}  // namespace kerf
