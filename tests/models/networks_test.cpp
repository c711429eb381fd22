// What holds for every architecture and encoder, whatever its weights.
#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/models/model.h"
#include "kerf/models/registry.h"
#include "kerf/tensor/graph.h"

#include "support/seeded.h"

namespace kerf {
namespace {

using testing::HasSubstr;

constexpr Target kCpu{Device::cpu, DType::f32};

/// Builds a network without giving it memory, and counts the values whose names start with `prefix`.
int64_t count_parameters(const std::string& architecture, const std::string& encoder, int classes,
                         std::string_view prefix = "") {
  nn::ParameterStore store;
  find_architecture(architecture)(
      {.root = nn::Scope(store), .make_encoder = find_encoder(encoder), .encoder_name = encoder, .classes = classes});
  int64_t count = 0;
  for (const nn::Parameter& parameter : store.all()) {
    if (!parameter.spec().is_buffer && parameter.name().starts_with(prefix)) count += parameter.spec().shape.numel();
  }
  return count;
}

Model make_model(const std::string& architecture, const std::string& encoder, Target target = kCpu) {
  return {{.architecture = architecture, .encoder = encoder, .classes = {"a", "b", "c"}},
          {target.device, target.dtype}};
}

// As the original libraries count them.
TEST(Networks, EncodersHaveTheirOriginalsSizes) {
  const std::map<std::string, int64_t> sizes{
      {"resnet18", 11'176'512},        {"resnet34", 21'284'672},        {"resnet50", 23'508'032},
      {"resnet101", 42'500'160},       {"resnet50-deep", 23'631'808},   {"resnet101-deep", 42'623'936},
      {"efficientnet-b0", 3'595'388},  {"efficientnet-b1", 6'101'024},  {"efficientnet-b2", 7'202'562},
      {"efficientnet-b3", 10'103'336}, {"efficientnet-b4", 16'742'216}, {"efficientnet-b5", 27'288'112},
      {"pvt-tiny", 12'714'752},        {"pvt-small", 23'971'328},       {"pvt-medium", 43'693'568},
      {"pvtv2-b0", 3'409'760},         {"pvtv2-b1", 13'496'000},        {"pvtv2-b2", 24'849'856},
      {"pvtv2-b3", 44'725'696},        {"mit-b0", 3'319'392},           {"mit-b1", 13'151'424},
      {"mit-b2", 24'196'288},          {"mit-b3", 44'072'128}};
  for (const std::string& encoder : encoder_names()) {
    if (encoder == kNoEncoder) continue;
    EXPECT_EQ(count_parameters("unet", encoder, 1, "encoder."), sizes.at(encoder)) << encoder;
  }
}

TEST(Networks, ModelsHaveTheirOriginalsSizes) {
  constexpr int64_t kUnusedByB3 = 384 * 1536 + 2 * 1536;  // the original keeps its classifier's last convolution
  EXPECT_EQ(count_parameters("unet", "resnet34", 4), 24'436'804);
  EXPECT_EQ(count_parameters("unet", "efficientnet-b3", 4), 13'159'468 - kUnusedByB3);
  EXPECT_EQ(count_parameters("deeplabv3", "resnet50", 21), 42'004'074);
  EXPECT_EQ(count_parameters("deeplabv3plus", "resnet34", 29), 22'444'653);
  EXPECT_EQ(count_parameters("trans4trans", "pvt-tiny", 12, "fpt_head."), 397'388);
  EXPECT_EQ(count_parameters("cct", "resnet50-deep", 21), 46'705'600 + 16'296);
}

TEST(Networks, EveryPairIsBuiltOrRefusedWithAWayOn) {
  for (const std::string& architecture : architecture_names()) {
    EXPECT_GT(count_parameters(architecture, usual_encoder(architecture), 2), 0);
    for (const std::string& encoder : encoder_names()) {
      std::string expected = "no error";
      const bool is_transformer = encoder.starts_with("pvt") || encoder.starts_with("mit");
      const bool dilates = architecture.starts_with("deeplab") || architecture == "cct" || architecture == "u2pl";
      if (dilates && is_transformer) expected = "Give it a ResNet or an EfficientNet";
      if (encoder == kNoEncoder) expected = "needs an encoder";
      if (architecture == "unet-classic") expected = encoder == kNoEncoder ? "no error" : "Give --encoder none";
      EXPECT_THAT(error_of([&] { count_parameters(architecture, encoder, 2); }), HasSubstr(expected))
          << architecture << " on " << encoder;
    }
  }
  EXPECT_THAT(error_of([] { find_encoder("mit_b0"); }), HasSubstr("did you mean mit-b0"));
}

// EfficientNet and PVT round sizes down, and the others up.
const std::vector<std::pair<std::string, std::string>> kPairs{{"unet", "efficientnet-b0"},
                                                              {"unet", "pvt-tiny"},
                                                              {"unet", "mit-b0"},
                                                              {"unet-classic", "none"},
                                                              {"deeplabv3", "efficientnet-b0"},
                                                              {"deeplabv3plus", "efficientnet-b0"},
                                                              {"deeplabv3plus", "resnet18"},
                                                              {"pspnet", "resnet18"},
                                                              {"pspnet", "pvt-tiny"},
                                                              {"segformer", "efficientnet-b0"},
                                                              {"trans4trans", "pvt-tiny"},
                                                              {"trans4trans", "efficientnet-b0"},
                                                              {"trans4trans", "mit-b0"},
                                                              {"cct", "efficientnet-b0"},
                                                              {"u2pl", "efficientnet-b0"}};

TEST(Networks, TrainOnOneImageOfAnySizeFrom32) {
  for (const auto& [architecture, encoder] : kPairs) {
    SCOPED_TRACE(testing::Message() << architecture << " on " << encoder);
    const Model model = make_model(architecture, encoder);
    nn::ParameterStore& parameters = model.parameters();
    EXPECT_TRUE(parameters.all().front().name().starts_with(model.network().encoder_prefix()));
    EXPECT_GT(parameters.leading_length(model.network().encoder_prefix()), 0);
    seeded::set_weights(parameters, 1);
    parameters.enable_gradients();
    parameters.mode().is_training = true;
    for (const Size size : {Size{32, 32}, Size{33, 63}}) {
      parameters.reset_gradients();
      Tape tape;
      const Logits logits = model.network()(seeded::images(1, size, 1, kCpu));
      ASSERT_EQ(logits.main.resized().nhwc(), (Nhwc{1, size.height, size.width, 8}));
      const Tap features = model.network().features();
      EXPECT_EQ(logits.features.nhwc().c, features.channels);
      EXPECT_NEAR(logits.features.nhwc().w, static_cast<double>(size.width) / features.stride, 1);
      const Var both =
          logits.auxiliary ? add(logits.main.resized(), logits.auxiliary.resized()) : logits.main.resized();
      tape.backward(segmentation_loss(both, seeded::labels(1, size, 3, 1, Device::cpu), {.classes = 3}));
    }
    for (const nn::Parameter& parameter : parameters.all()) {
      EXPECT_TRUE(parameter.spec().is_buffer || parameter.var().gradient()->is_written()) << parameter.name();
    }
    const auto is_finite = [](float value) { return std::isfinite(value); };
    EXPECT_TRUE(std::ranges::all_of(parameters.arenas().gradients.span<float>(), is_finite));
    EXPECT_TRUE(std::ranges::all_of(parameters.arenas().buffers.span<float>(), is_finite));
  }
}

TEST(Networks, ABatchOfOneLeavesThePooledBranchsStatisticsAlone) {
  const Model model = make_model("deeplabv3plus", "efficientnet-b0");
  seeded::set_weights(model.parameters(), 1);
  model.parameters().mode().is_training = true;
  const auto variances = [&] {
    return to_doubles(model.parameters().find("decoder.aspp.0.convs.4.2.running_var")->values());
  };
  const Doubles before = variances();
  model.network()(seeded::images(1, {32, 32}, 1, kCpu));
  EXPECT_EQ(variances(), before);
  model.network()(seeded::images(2, {32, 32}, 1, kCpu));
  EXPECT_NE(variances(), before);
}

TEST(Networks, TheAuxiliaryHeadRunsOnlyWhenTrainingWantsIt) {
  const Model model = make_model("deeplabv3", "efficientnet-b0");
  nn::Mode& mode = model.parameters().mode();
  const auto runs = [&] { return static_cast<bool>(model.network()(seeded::images(1, {32, 32}, 1, kCpu)).auxiliary); };
  EXPECT_FALSE(runs());
  mode.is_training = true;
  EXPECT_TRUE(runs());
  mode.uses_auxiliary_head = false;
  EXPECT_FALSE(runs());
}

TEST(Networks, DropoutFollowsTheStepsSeedInTrainingAlone) {
  const std::vector<std::pair<std::string, std::string>> pairs{
      {"unet", "efficientnet-b0"}, {"trans4trans", "mit-b0"}, {"pspnet", "resnet18"}};
  for (const auto& [architecture, encoder] : pairs) {
    SCOPED_TRACE(architecture);
    const Model model = make_model(architecture, encoder);
    seeded::set_weights(model.parameters(), 1);
    nn::Mode& mode = model.parameters().mode();
    const auto logits_with = [&](int64_t seed) {
      mode.noise_seed = Tensor::from(std::vector{seed});
      return to_doubles(model.network()(seeded::images(4, {32, 32}, 1, kCpu)).main.resized().value());
    };
    EXPECT_TRUE(logits_with(1) == logits_with(2));
    mode.is_training = true;
    EXPECT_TRUE(logits_with(1) == logits_with(1));
    EXPECT_FALSE(logits_with(1) == logits_with(2));
  }
}

using NetworksOnGpu = GpuTest;

// PSPNet ends its encoder early, which makes these the smallest networks with every kind of layer.
TEST_F(NetworksOnGpu, AReplayedStepRepeatsTheFirstToTheBit) {
  constexpr Target kGpu{Device::cuda, DType::bf16};
  for (const char* encoder : {"efficientnet-b0", "pvt-tiny"}) {
    const Model model = make_model("pspnet", encoder, kGpu);
    nn::ParameterStore& parameters = model.parameters();
    seeded::set_weights(parameters, 1);
    parameters.enable_gradients();
    parameters.mode().is_training = true;
    const Tensor images = seeded::images(2, {32, 32}, 1, kGpu);
    const Tensor labels = seeded::labels(2, {32, 32}, 3, 1, kGpu.device);
    Graph step(kGpu.device, [&] {
      parameters.reset_gradients();
      Tape tape;
      tape.backward(segmentation_loss(model.network()(images).main, labels, {.classes = 3}));
    });
    const auto gradients_with = [&](int64_t seed) {
      parameters.mode().noise_seed.copy_from(Tensor::from(std::vector{seed}));
      step.run();
      return parameters.arenas().gradients.to_vector<float>();
    };
    const std::vector<float> eager = gradients_with(1);
    EXPECT_FALSE(gradients_with(2) == eager) << encoder;
    EXPECT_TRUE(gradients_with(1) == eager) << encoder;
  }
}

}  // namespace
}  // namespace kerf
