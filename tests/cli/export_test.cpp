#include "kerf/models/export/export.h"

#include <nlohmann/json.hpp>

#include "kerf/models/export/onnx_graph.h"
#include "kerf/models/weights/pretrained.h"

#include "cli/program.h"

namespace kerf {
namespace {

class Export : public testing::Test {
 protected:
  void SetUp() override {
    const Model model(
        {.architecture = "pspnet", .encoder = "resnet18", .classes = {"a", "b"}, .training_data = {{"images", {"*"}}}},
        {Device::cpu, DType::f32});
    model.parameters().initialize(1);
    save_safetensors(source, model.to_file());
  }

  TemporaryFolder folder;
  fs::path source = folder / "best.safetensors";
};

TEST_F(Export, AddsWhatTheOriginalLibraryDemandsAndKeepsTheModel) {
  const fs::path out = folder / "new" / "model.safetensors";
  const auto printed = nlohmann::json::parse(expect_kerf({"export", folder.path(), "--out", out, "--json"}));
  EXPECT_EQ(printed.at("format"), "safetensors");

  const NamedTensors tensors = load_safetensors(out).tensors;
  EXPECT_EQ(tensors.size(), 120 + 26 + 2);  // smp's PSPNet: the whole ResNet-18, the decoder, the head
  EXPECT_EQ(tensors.at("encoder.layer4.1.bn2.num_batches_tracked").shape().rank(), 0);
  for (const auto& [name, tensor] : load_safetensors(source).tensors) {
    EXPECT_EQ(tensors.at(name).to_vector<float>(), tensor.to_vector<float>()) << name;
  }
  EXPECT_TRUE(Model::load(out, {Device::cpu, DType::f32}).spec().training_data.empty());
}

TEST_F(Export, TellsWhoeverLoadsTheWeightsOfTheirScaleAndWindow) {
  const auto told = [](const ModelSpec& spec) { return Exported{.format = "safetensors", .spec = spec}.text(); };
  const std::string by_windows = told({.shrink = 2, .window = Size{64, 96}});
  EXPECT_NE(by_windows.find("sides by 2"), std::string::npos);
  EXPECT_NE(by_windows.find("pieces of 64x96"), std::string::npos);
  const std::string stretched = told({.size = Size{64, 96}, .window = Size{64, 96}});
  EXPECT_NE(stretched.find("stretch them to 64x96"), std::string::npos);
  EXPECT_EQ(stretched.find("pieces"), std::string::npos);
}

TEST_F(Export, SpellsCctAsItsAuthorsDo) {
  const Model model({.architecture = "cct", .encoder = "resnet50-deep", .classes = {"a", "b"}}, {});
  const TensorFile file = to_state_dict(model);
  EXPECT_EQ(file.tensors.at("encoder.base.0.0.conv3.weight").shape(), (Shape{128, 64, 3, 3}));
  save_safetensors(source, file);
  EXPECT_EQ(error_of([&] { load_trained(model.spec(), source, {}); }), "no error");
}

TEST_F(Export, ReplacesAFileOnlyWhenAskedAndNeverTheModel) {
  if (!can_write_onnx()) GTEST_SKIP() << "needs a build with ONNX";
  const fs::path out = folder / "model.ONNX";
  write_file(out, "precious");
  EXPECT_TRUE(is_refused({"export", source, "--out", out}, 1, "--overwrite"));
  EXPECT_TRUE(is_refused({"export", folder / "absent", "--out", out, "--overwrite"}, 1, "absent"));
  EXPECT_EQ(read_file(out), "precious");
  expect_kerf({"export", source, "--out", out, "--overwrite"});
  EXPECT_NE(read_file(out).find("pspnet on resnet18"), std::string::npos);

  EXPECT_TRUE(is_refused({"export", folder.path(), "--out", source, "--overwrite"}, 1, "the model itself"));
  EXPECT_TRUE(is_refused({"export", source, "--out", folder / "model.pt"}, 2, ".onnx or .safetensors"));
  EXPECT_TRUE(is_refused({"export", source}, 2, "--out is missing"));
}

}  // namespace
}  // namespace kerf
