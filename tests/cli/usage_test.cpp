#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "cli/program.h"

namespace kerf {
namespace {

using testing::HasSubstr;

TEST(Usage, HelpAndVersion) {
  EXPECT_THAT(expect_kerf({"--help"}), HasSubstr("bench"));
  EXPECT_THAT(expect_kerf({"bench", "--help"}), HasSubstr("--precision"));
  EXPECT_THAT(expect_kerf({"--version"}), testing::StartsWith("kerf "));
  EXPECT_THAT(expect_kerf({"--version"}), HasSubstr("\nGPUs: "));
  EXPECT_EQ(run_kerf({}).status, 2);
}

TEST(Usage, AWrongCallHasStatus2AndTheNearestName) {
  EXPECT_TRUE(is_refused({"bnch"}, 2, "did you mean bench?"));
  EXPECT_TRUE(is_refused({"bench", "steal"}, 2, "did you mean steel?"));
  EXPECT_TRUE(is_refused({"bench", "steel", "--bacth", "2"}, 2, "did you mean --batch?"));
  EXPECT_TRUE(is_refused({"bench", "steel", "--batch", "two"}, 2, "--batch: expected a whole number, got 'two'"));
  EXPECT_TRUE(is_refused({"bench", "steel", "--batch"}, 2, "--batch"));
  EXPECT_TRUE(is_refused({"bench", "steel", "--device", "gpu"}, 2, "expected auto, cpu, cuda or cuda:N"));
  EXPECT_TRUE(is_refused({"bench"}, 2, "usage: kerf bench"));
  EXPECT_TRUE(is_refused({"bench", "steel", "--device", "cuda:99"}, 1, "GPU"));
}

TEST(Usage, FindsARecipeByItsNameUnlessAFileHasIt) {
  const TemporaryFolder folder;
  const auto complaint_about = [&](const std::string& name) {
    return RunningKerf({"bench", "steel", "--config", name}, fmt::format("cd '{}'", folder.path())).finish().err;
  };
  fs::create_directory(folder / "street");
  EXPECT_THAT(complaint_about("street"), HasSubstr("recipes/street.toml"));  // whose settings are not for bench
  EXPECT_THAT(complaint_about("stret"), HasSubstr("did you mean street?"));
  write_file(folder / "steel", "mine = 1");
  EXPECT_THAT(complaint_about("steel"), HasSubstr("steel, line 1: mine"));
}

TEST(Bench, TakesTheCommandLineOverTheConfigFileAndPrintsOneObject) {
  const TemporaryFolder folder;
  write_file(folder / "bench.toml", "batch = 5\nsize = \"32x40\"\nseconds = 0\ndevice = \"cpu\"\nprecision = \"f32\"");
  const auto result = nlohmann::json::parse(
      expect_kerf({"bench", "--batch", "2", "steel", "--config", folder / "bench.toml", "--json"}));
  EXPECT_EQ(result["workload"], "steel");
  EXPECT_EQ(result["size"], "32x40");
  EXPECT_EQ(result["precision"], "f32");
  EXPECT_NEAR(result["images_per_s"].get<double>() * result["ms_per_step"].get<double>(), 2000, 1e-6);
  EXPECT_GT(result["peak_mib"], 4 * 24'436'804 * sizeof(float) >> 20);  // weights, gradients and two moments
}

}  // namespace
}  // namespace kerf
