// A model as its original library would save it, with the tensors that it keeps though no forward pass reads them.
#include <algorithm>
#include <array>

#include "kerf/base/error.h"
#include "kerf/models/export/export.h"
#include "kerf/models/registry.h"
#include "kerf/nn/layers.h"

namespace kerf {
namespace {

/// segmentation_models_pytorch builds all stages of an encoder, and EfficientNet's layer before the classifier.
void declare_whole_smp_encoder(const nn::Scope& scope, const ModelSpec& spec) {
  const int width = find_encoder(spec.encoder)(scope, {.channels = spec.channels()})->taps().back().channels;
  if (!spec.encoder.starts_with("efficientnet")) return;
  const nn::ConvNorm head(scope / "_conv_head", scope / "_bn1", {.in = width, .out = 4 * width, .kernel = 1});
}

/// Every decoder in mmsegmentation inherits a classifier. SegFormer's configurations make it 128 wide.
void declare_inherited_classifier(const nn::Scope& scope, const ModelSpec& spec) {
  const nn::Conv2d classifier(scope / "conv_seg", {.in = 128, .out = spec.class_count(), .kernel = 1, .bias = true});
}

/// With their starting values.
NamedTensors spare_tensors(const ModelSpec& spec) {
  constexpr std::array<std::string_view, 3> kFromSmp{"unet", "deeplabv3plus", "pspnet"};
  nn::ParameterStore store;
  const nn::Scope root(store);
  if (std::ranges::count(kFromSmp, spec.architecture) > 0) declare_whole_smp_encoder(root / "encoder", spec);
  if (spec.architecture == "segformer") declare_inherited_classifier(root / "decode_head", spec);
  if (store.all().empty()) return {};
  store.allocate(Device::cpu, DType::f32);
  store.initialize(0);
  return store.state();
}

NamedTensors batch_counters(const NamedTensors& tensors) {
  constexpr std::string_view kMean = "running_mean";
  NamedTensors counters;
  for (const auto& [name, tensor] : tensors) {
    if (!name.ends_with(kMean)) continue;
    counters[name.substr(0, name.size() - kMean.size()) + "num_batches_tracked"] = Tensor::zeros({}, DType::i64);
  }
  return counters;
}

/// CCT's authors hold the stem and the stages in one Sequential, and count the pooling as part of the encoder.
NamedTensors under_cct_names(const NamedTensors& tensors) {
  constexpr std::pair<std::string_view, std::string_view> kPrefixes[] = {
      {"encoder.conv1.0.", "encoder.base.0.0.conv1."},
      {"encoder.conv1.1.", "encoder.base.0.0.bn1."},
      {"encoder.conv1.3.", "encoder.base.0.0.conv2."},
      {"encoder.conv1.4.", "encoder.base.0.0.bn2."},
      {"encoder.conv1.6.", "encoder.base.0.0.conv3."},
      {"encoder.bn1.", "encoder.base.0.0.bn3."},
      {"encoder.layer", "encoder.base."},
      {"psp.", "encoder.psp."}};
  NamedTensors renamed;
  for (const auto& [name, tensor] : tensors) {
    std::string theirs = name;
    for (const auto& [from, to] : kPrefixes) {
      if (name.starts_with(from)) theirs.replace(0, from.size(), to);
    }
    renamed[theirs] = tensor;
  }
  return renamed;
}

}  // namespace

TensorFile to_state_dict(const Model& model) {
  const ModelSpec& spec = model.spec();
  TensorFile file{model.parameters().state(), to_metadata(exported_spec(spec))};
  file.tensors.merge(spare_tensors(spec));  // which replaces none
  file.tensors.merge(batch_counters(file.tensors));
  if (spec.architecture == "cct" && spec.encoder == "resnet50-deep") {
    file.tensors = under_cct_names(file.tensors);
    file.metadata.erase("kerf_format");  // to kerf these are now another library's weights
  }
  return file;
}

}  // namespace kerf
