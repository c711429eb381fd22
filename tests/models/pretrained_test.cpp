#include "kerf/models/weights/pretrained.h"

#include <cmath>

#include <gmock/gmock.h>

#include "models/hub_test.h"

namespace kerf {
namespace {

using testing::AllOf;
using testing::ElementsAre;
using testing::HasSubstr;

constexpr Compute kOnCpu{Device::cpu, DType::f32};
constexpr const char* kStem = "encoder.conv1.weight";
constexpr const char* kDeep = "encoder.layer4.1.bn2.running_var";
constexpr const char* kDecoder = "decoder.blocks.4.conv2.0.weight";
constexpr const char* kClassifier = "segmentation_head.0.weight";

ModelSpec small_unet(int classes = 2, int channels = 3) {
  return {.encoder = "resnet18",
          .classes = std::vector<std::string>(classes, "class"),
          .normalization = {Doubles(channels, 0), Doubles(channels, 1)}};
}

/// Zeros, except for the few tensors that the tests look at.
NamedTensors marked_state(const ModelSpec& spec) {
  NamedTensors state = Model(spec, kOnCpu).parameters().state();
  for (const char* name : {kStem, kDeep, kDecoder, kClassifier}) {
    state[name] = random_tensor(state[name].shape(), {Device::cpu, DType::f32}, 1);
  }
  return state;
}

/// Those under `before`, put under `after`.
NamedTensors moved(const NamedTensors& tensors, const std::string& before, const std::string& after) {
  NamedTensors result;
  for (const auto& [name, tensor] : tensors) {
    if (name.starts_with(before)) result[after + name.substr(before.size())] = tensor;
  }
  return result;
}

class Pretrained : public HubTest {
 protected:
  /// Returns what was printed, or else the error.
  std::string load(const std::string& source) {
    testing::internal::CaptureStderr();
    const std::string error = error_of([&] { given = pretrained_weights(model, source); });
    const std::string printed = testing::internal::GetCapturedStderr();
    return error == "no error" ? printed : "error: " + error;
  }
  std::string load(const NamedTensors& tensors) {
    save_safetensors(file, {tensors});
    return load(file);
  }
  Doubles values(const char* name) const { return to_doubles(given.at(name)); }
  bool has(const char* name) const { return given.contains(name) && values(name) == to_doubles(state.at(name)); }

  NamedTensors state = marked_state(small_unet());
  Model model{small_unet(), kOnCpu};
  NamedTensors given;
  std::string file = home / "weights.pth";  // the name says nothing of the format
};

TEST_F(Pretrained, AWholeModelLoadsUnderAnyPrefix) {
  NamedTensors tensors = moved(state, "", "state_dict.module.");
  tensors["state_dict.module.encoder.bn1.num_batches_tracked"] = Tensor::zeros({}, DType::i64);
  EXPECT_EQ(load(tensors), fmt::format("loaded 152 of the model's 152 tensors from {}\n", file));
  EXPECT_TRUE(has(kStem) && has(kDeep) && has(kDecoder) && has(kClassifier));
}

TEST_F(Pretrained, AClassifierGivesTheEncoderAndTheRestIsReported) {
  NamedTensors tensors = moved(state, "encoder.", "");
  tensors["fc.weight"] = tensors["fc.bias"] = Tensor::zeros({1000}, DType::f32);
  EXPECT_THAT(load(tensors),
              AllOf(HasSubstr("loaded 100 of the model's 152"), HasSubstr("from the file: fc.bias, fc.weight"),
                    HasSubstr("random: decoder (50 tensors), segmentation_head (2 tensors)")));
  EXPECT_TRUE(has(kStem) && has(kDeep) && !has(kDecoder));
}

TEST_F(Pretrained, MocoGivesItsQueryEncoder) {
  NamedTensors tensors = moved(state, "encoder.", "state_dict.module.encoder_q.");
  tensors.merge(moved(model.parameters().state(), "encoder.", "state_dict.module.encoder_k."));
  tensors["state_dict.module.queue"] = Tensor::zeros({128, 4}, DType::f32);
  EXPECT_THAT(load(tensors), HasSubstr("loaded 100"));
  EXPECT_TRUE(has(kStem) && has(kDeep));
}

TEST_F(Pretrained, VisslGivesItsTrunk) {
  EXPECT_THAT(load(moved(state, "encoder.", "classy_state_dict.base_model.model.trunk._feature_blocks.")),
              HasSubstr("loaded 100"));
  EXPECT_TRUE(has(kStem) && has(kDeep));
}

TEST_F(Pretrained, OfTwoCopiesTheUserChooses) {
  NamedTensors tensors = moved(state, "", "teacher.");
  tensors.merge(moved(model.parameters().state(), "", "student."));
  EXPECT_THAT(load(tensors), AllOf(HasSubstr("error"), HasSubstr("student."), HasSubstr(file + "#teacher'")));
  EXPECT_THAT(load(file + "#teacher"), HasSubstr("loaded 152"));
  EXPECT_TRUE(has(kStem) && has(kClassifier));
}

TEST_F(Pretrained, OtherClassesResetOnlyTheClassifier) {
  EXPECT_THAT(load(marked_state(small_unet(5))),
              AllOf(HasSubstr("loaded 150"), HasSubstr("had 5 classes, and now has 2")));
  EXPECT_TRUE(has(kStem) && has(kDecoder));
  EXPECT_FALSE(given.contains(kClassifier));
}

TEST_F(Pretrained, OtherChannelsAdaptTheFirstLayer) {
  const std::span<float> filters = state[kStem].span<float>();
  for (int channel = 0; channel < 3; ++channel) filters[(3 + channel) * 49 + 5] = 4 << channel;  // filter 1, tap 5
  const auto adapted = [&](int channels) {
    model = Model(small_unet(2, channels), kOnCpu);
    EXPECT_THAT(load(state), HasSubstr(fmt::format("adapted from 3 to {} channel", channels)));
    Doubles taps;
    for (int channel = 0; channel < channels; ++channel) taps.push_back(values(kStem)[(channels + channel) * 49 + 5]);
    return taps;
  };
  EXPECT_THAT(adapted(1), ElementsAre(28));
  EXPECT_THAT(adapted(4), ElementsAre(3, 6, 12, 3));
}

TEST_F(Pretrained, WeightsThatDoNotFitAreRefused) {
  const auto failure_with = [&](const std::string& name, const Tensor& tensor) {
    NamedTensors tensors = state;
    tensors[name] = tensor;
    if (!tensor) tensors.erase(name);
    return load(tensors);
  };
  EXPECT_THAT(failure_with(kDeep, {}), AllOf(HasSubstr("lacks encoder.layer4.1.bn2.running_var"), HasSubstr(file)));
  EXPECT_THAT(failure_with(kDeep, Tensor::zeros({7}, DType::f32)), HasSubstr("running_var is [7], not [512]"));
  EXPECT_THAT(failure_with(kDeep, Tensor::from(std::vector<float>(512, NAN))), HasSubstr("NaN"));
  EXPECT_THAT(failure_with("encoder.layer1.2.conv1.weight", state[kDeep]), HasSubstr("larger one"));
  EXPECT_THAT(failure_with(kDecoder, {}), HasSubstr(file + "#encoder'"));
  EXPECT_THAT(load(file + "#encoder"), HasSubstr("loaded 100"));
}

TEST_F(Pretrained, DeepLabMayLackItsSecondHeadButNotDilateOtherwise) {
  ModelSpec spec = small_unet();
  spec.architecture = "deeplabv3";
  model = Model(spec, kOnCpu);
  EXPECT_THAT(load(state), HasSubstr("the encoder"));  // a U-Net's
  NamedTensors tensors = model.parameters().state();
  std::erase_if(tensors, [](const auto& named) { return named.first.starts_with("aux_classifier"); });
  EXPECT_THAT(load(tensors), AllOf(HasSubstr("loaded 137"), HasSubstr("random: aux_classifier")));

  spec.architecture = "deeplabv3plus";
  model = Model(spec, kOnCpu);
  tensors = model.parameters().state();
  tensors.merge(moved(tensors, "encoder.", "timm.encoder.model."));
  std::erase_if(tensors, [](const auto& named) { return named.first.starts_with("encoder."); });
  EXPECT_THAT(load(tensors), HasSubstr("dilates by another rule"));
}

TEST_F(Pretrained, OtherFilesAreNamedForWhatTheyAre) {
  EXPECT_THAT(load(fixture("weight_files/zip.pth")), HasSubstr("none of its names, such as model.layer.weight"));
  EXPECT_THAT(load(NamedTensors{{"blocks.1.0.conv_pwl.weight", state[kDeep]}}), HasSubstr("timm's EfficientNet"));
  EXPECT_THAT(load("imagent"), HasSubstr("no file or run imagent"));
  EXPECT_THAT(load(home.path()), HasSubstr("not a run"));
  write_file(file, "version https://git-lfs.github.com/spec/v1\n");
  EXPECT_THAT(load(file), HasSubstr("git lfs pull"));
  write_file(file, "epoch,loss\n1,0.5\n");
  EXPECT_THAT(load(file), HasSubstr("neither"));
}

TEST_F(Pretrained, ARunLoadsUnlessItsEncoderDiffers) {
  ModelSpec spec = small_unet();
  save_safetensors(home / "run #1/best.safetensors", {state, to_metadata(spec)});
  EXPECT_THAT(load(home / "run #1"), HasSubstr("loaded 152"));
  spec.encoder = "resnet34";
  save_safetensors(home / "run #1/best.safetensors", {state, to_metadata(spec)});
  EXPECT_THAT(load(home / "run #1"), HasSubstr("--encoder resnet34"));
}

TEST_F(Pretrained, ImagenetComesFromTheHubOrIsAnError) {
  EXPECT_EQ(load("none"), "");
  EXPECT_THAT(load("imagenet"),
              AllOf(HasSubstr("error: cannot download hf:timm/resnet18.a1_in1k"), HasSubstr("--weights none")));
  const fs::path repository = home / "hub/models--timm--resnet18.a1_in1k";
  write_file(repository / "refs/main", "abc");
  save_safetensors(repository / "snapshots/abc/model.safetensors", {moved(state, "encoder.", "")});
  EXPECT_THAT(load("imagenet"), HasSubstr("loaded 100"));
  EXPECT_THAT(load("coco"), HasSubstr("resnet50 or resnet101"));
}

TEST_F(Pretrained, ATrainedModelMustBeWholeAndExact) {
  save_safetensors(file, {marked_state(small_unet(5))});
  EXPECT_THAT(load_trained(small_unet(0), file, kOnCpu).spec().classes, ElementsAre("0", "1", "2", "3", "4"));
  const auto failure = [&](const ModelSpec& spec, const std::string& source) {
    return error_of([&] { load_trained(spec, source, kOnCpu); });
  };
  EXPECT_THAT(failure(small_unet(3), file), HasSubstr("5 classes, not 3"));
  EXPECT_THAT(failure(small_unet(5, 1), file), HasSubstr("3 channel(s), not 1"));
  EXPECT_THAT(failure(small_unet(5), file + "#encoder"), HasSubstr("not the rest of unet"));
}

}  // namespace
}  // namespace kerf
