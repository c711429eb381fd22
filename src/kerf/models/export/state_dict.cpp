// The tensors that other libraries keep though no forward pass reads them.
#include <algorithm>
#include <array>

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

}  // namespace

TensorFile to_state_dict(const Model& model) {
  TensorFile file{model.parameters().state(), to_metadata(exported_spec(model.spec()))};
  file.tensors.merge(spare_tensors(model.spec()));  // which replaces none
  file.tensors.merge(batch_counters(file.tensors));
  return file;
}

}  // namespace kerf
