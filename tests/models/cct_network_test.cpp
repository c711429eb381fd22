#include <gmock/gmock.h>

#include "kerf/models/model.h"
#include "kerf/models/weights/names.h"
#include "kerf/models/weights/pretrained.h"

#include "support/support.h"

namespace kerf {
namespace {

Model three_class_model(const std::string& architecture) {
  return {{.architecture = architecture, .encoder = "resnet18", .classes = {"a", "b", "c"}}, {Device::cpu, DType::f32}};
}

TEST(CctNetwork, StartsItsDoublingsWithFourEqualFilters) {
  const Model model = three_class_model("cct");
  model.parameters().initialize(1);
  const Doubles filters = to_doubles(model.parameters().find("main_decoder.upsample.2.conv.weight")->values());
  ASSERT_EQ(filters.size(), 12 * 3);
  for (int row = 1; row < 12; ++row) {
    for (int in = 0; in < 3; ++in) EXPECT_EQ(filters[row * 3 + in] == filters[(row - 1) * 3 + in], row % 4 != 0);
  }
}

TEST(CctNetwork, ItsEncoderStartsADeepLabV3) {
  const Model trained = three_class_model("cct");
  const nn::Parameter& last = *trained.parameters().find("encoder.layer4.1.bn2.bias");
  last.assign(random_tensor({512}, {Device::cpu, DType::f32}, 1));
  const TemporaryFolder run;
  save_safetensors(run / "best.safetensors", trained.to_file());

  const Model deeplab = three_class_model("deeplabv3");
  const NamedTensors given = pretrained_weights(deeplab, run.path());
  EXPECT_EQ(to_doubles(given.at("backbone.layer4.1.bn2.bias")), to_doubles(last.values()));

  save_safetensors(run / "best.safetensors", three_class_model("pspnet").to_file());
  EXPECT_THAT(error_of([&] { pretrained_weights(deeplab, run.path()); }), testing::HasSubstr("ends at stride 8"));
  EXPECT_FALSE(pretrained_weights(three_class_model("pspnet"), run.path()).empty());
}

TEST(CctNetwork, TakesItsAuthorsNames) {
  NamedTensors theirs;
  for (const std::string name : {"base.0.0.conv1", "base.0.0.bn3", "base.4.2.conv3", "psp.stages.0.1"}) {
    theirs["module.encoder." + name + ".weight"] = Tensor::zeros({1}, DType::f32);
  }
  using testing::Key;
  EXPECT_THAT(translate_names(theirs),
              testing::ElementsAre(Key("module.encoder.bn1.weight"), Key("module.encoder.conv1.0.weight"),
                                   Key("module.encoder.layer4.2.conv3.weight"), Key("module.psp.stages.0.1.weight")));
}

}  // namespace
}  // namespace kerf
