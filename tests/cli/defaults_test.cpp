#include <csignal>
#include <numeric>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kerf/base/text.h"
#include "kerf/tensor/safetensors.h"
#include "kerf/train/demo_data.h"

#include "cli/program.h"

namespace kerf {
namespace {

using testing::HasSubstr;

class Defaults : public testing::Test {
 protected:
  Defaults() { write_demo_data(path("data"), {.train = 6, .val = 3, .test = 1, .size = {64, 64}}); }

  fs::path path(const std::string& name) const { return folder_ / name; }
  Words train(const std::string& run, const std::string& options) const {
    return Words{"train", path("data"), "--out", path(run)} +
           split("--model pspnet --encoder resnet18 --weights none --batch 2 --crop 32x32 " + options, ' ');
  }
  bool have_same_weights(const std::string& a, const std::string& b) const {
    return read_file(path(a) / "last.safetensors") == read_file(path(b) / "last.safetensors");
  }
  void stop_after_an_epoch(const Words& arguments) const {
    RunningKerf running(arguments);
    ASSERT_TRUE(running.wait_for("epoch 1/"));
    running.send(SIGINT);
    running.finish();
  }

 private:
  TemporaryFolder folder_;
};

TEST_F(Defaults, ATimeBecomesALengthThatRepeatsAndResumes) {
  const Outcome timed = run_kerf(train("timed", "--time 2s"));
  ASSERT_EQ(timed.status, 0) << timed.err;
  EXPECT_LT(timed.err.find("expected to take"), timed.err.find("epoch 1/"));
  const std::string config = read_file(path("timed/config.toml"));
  EXPECT_THAT(config, testing::AllOf(HasSubstr("\nsteps-per-epoch = "), testing::Not(HasSubstr("\ntime = "))));

  stop_after_an_epoch({"train", "--config", path("timed/config.toml"), "--out", path("again")});
  expect_kerf(train("again", "--time 1h --resume"));
  EXPECT_EQ(read_file(path("again/config.toml")), config);
  EXPECT_TRUE(have_same_weights("timed", "again"));
}

TEST_F(Defaults, AModelOfSmallWindowsIsValidatedAndScoredInThem) {
  const auto summary = nlohmann::json::parse(expect_kerf(train("a", "--epochs 1 --steps-per-epoch 20 --json")));
  const auto miou_of = [](const fs::path& model, const fs::path& data) -> double {
    return nlohmann::json::parse(expect_kerf({"eval", model, data, "--json"}))["miou"];
  };
  EXPECT_NEAR(miou_of(path("a"), path("data")), summary["best_score"], 1e-9);

  TensorFile model = load_safetensors(path("a/best.safetensors"));
  EXPECT_EQ(model.metadata.at("window"), "32x32");
  model.metadata.erase("window");
  save_safetensors(path("whole.safetensors"), model);
  EXPECT_NE(miou_of(path("whole.safetensors"), path("data")), summary["best_score"]);
}

TEST_F(Defaults, AShrinkingModelIsScoredAtTheMasksSize) {
  const auto summary = nlohmann::json::parse(expect_kerf(train("a", "--shrink 2 --epochs 1 --json")));
  EXPECT_EQ(load_safetensors(path("a/best.safetensors")).metadata.at("shrink"), "2");
  const auto scores = nlohmann::json::parse(expect_kerf({"eval", path("a"), "--json"}));
  EXPECT_NEAR(scores["miou"], summary["best_score"], 1e-9);
  int pixels = 0;
  for (const auto& row : scores["confusion"]) {
    for (const int count : row) pixels += count;
  }
  EXPECT_EQ(pixels, 3 * 64 * 64);
}

TEST_F(Defaults, AShortRunRecomputesStatisticsThatLag) {
  const auto mean_variance = [&](const std::string& run, const std::string& options) {
    expect_kerf(train(run,
                      "--encoder efficientnet-b0 --epochs 1 --lr 1e-9 --batch 6 --crop 64x64 --rare-crops 0 "
                      "--flip none --scale 1,1 --contrast 0 --brightness 0 --precision f32" +
                          options));
    const TensorFile file = load_safetensors(path(run) / "best.safetensors");
    const Doubles variances = to_doubles(file.tensors.at("encoder._bn0.running_var"));
    return std::reduce(variances.begin(), variances.end()) / variances.size();
  };
  // The variances start at 1, and the weights stand still. One step on all images takes them 1% of the way.
  const double truth = 1 + (mean_variance("lagging", " --norm-batches 0") - 1) / 0.01;
  EXPECT_NEAR(mean_variance("default", "") / truth, 1, 0.01);
}

TEST_F(Defaults, WrongValuesAreRefused) {
  for (const char* time : {"0s", "5x", "m", "-5m", "1e999", "5m30s"}) {
    EXPECT_TRUE(is_refused(train("a", std::string("--time=") + time), 2, "such as 90s, 5m or 1.5h")) << time;
  }
  EXPECT_TRUE(is_refused(train("a", "--rare-crops 33"), 2, "expected 0 to 1"));
  EXPECT_TRUE(is_refused(train("a", "--shrink 2 --size 64x64"), 2, "contradict"));
  EXPECT_TRUE(is_refused(train("a", "--steps-per-epoch 0"), 2, "above 0"));
}

}  // namespace
}  // namespace kerf
