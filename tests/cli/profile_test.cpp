#include <algorithm>

#include <gmock/gmock.h>
#include <nlohmann/json.hpp>

#include "kerf/models/model.h"

#include "cli/program.h"

namespace kerf {
namespace {

class Profiling : public testing::Test {
 protected:
  void SetUp() override {
    save_safetensors(model,
                     Model({.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b"}}, {}).to_file());
  }

  Words call(const Words& more) const {
    return Words{"profile", model, "--batch", "2", "--size", "32x48", "--seconds", "0", "--device", "cpu"} +
           Words{"--precision", "f32", "--limit-tflops", "1", "--limit-gbs", "1000000"} + more;
  }

  TemporaryFolder folder;
  std::string model = folder / "model.safetensors";
  std::string trace = folder / "trace.json";
};

TEST_F(Profiling, NamesEachLayerAndCountsItsArithmetic) {
  const nlohmann::json layers = nlohmann::json::parse(expect_kerf(call({"--json"})))["layers"];
  EXPECT_EQ(layers.front()["operation"], "augment");
  EXPECT_EQ(layers.back()["operation"], "adamw");

  const auto layer = std::find_if(layers.begin(), layers.end(),
                                  [](const nlohmann::json& one) { return one["layer"] == "encoder.layer1.0.conv1"; });
  ASSERT_NE(layer, layers.end());
  constexpr int kWeights = 64 * 64 * 3 * 3;
  constexpr double kFlops = 2 * kWeights * (2 * 8 * 12);
  EXPECT_EQ(layer->at("parameters"), kWeights);
  EXPECT_EQ(layer->at("result"), nlohmann::json({2, 8, 12, 64}));
  EXPECT_EQ(layer->at("forward")["flops"], kFlops);
  EXPECT_EQ(layer->at("backward")["flops"], 2 * kFlops);
  EXPECT_DOUBLE_EQ(layer->at("forward")["floor_us"], kFlops / 1e6);
  EXPECT_GT(layer->at("forward")["us"], 0);
}

TEST_F(Profiling, WritesATraceWhoseSpansFollowEachOther) {
  EXPECT_THAT(expect_kerf(call({"--trace", trace})), testing::HasSubstr("the whole step"));
  std::vector<std::pair<double, double>> spans;
  const nlohmann::json written = nlohmann::json::parse(read_file(trace));
  for (const nlohmann::json& event : written["traceEvents"]) spans.emplace_back(event["ts"], event["dur"]);
  std::ranges::sort(spans);
  ASSERT_GT(spans.size(), 40);
  for (size_t i = 1; i < spans.size(); ++i) EXPECT_NEAR(spans[i - 1].first + spans[i - 1].second, spans[i].first, 1e-3);
  EXPECT_TRUE(is_refused(call({"--trace", trace}), 1, "--overwrite"));
}

TEST_F(Profiling, SaysWhatItLacks) {
  EXPECT_TRUE(is_refused({"profile", model}, 2, "--batch and --size"));
  EXPECT_TRUE(is_refused({"profile", "steal"}, 2, "steel"));
}

}  // namespace
}  // namespace kerf
