// DeepLabV3 (Chen et al., 2017), as torchvision builds and names it: at stride 8, with a second head for training.
#include "kerf/models/decoders/aspp.h"
#include "kerf/models/decoders/decoders.h"

namespace kerf {
namespace {

/// Classifies from the stage before the last, which gives the encoder a shorter way to the loss.
class AuxiliaryHead {
 public:
  AuxiliaryHead(const nn::Scope& scope, int in, int classes)
      : conv_(scope, {.in = in, .out = in / 4}),
        dropout_(scope, 0.1f),
        classify_(scope / 4, {.in = in / 4, .out = classes, .kernel = 1, .bias = true}) {}

  Var operator()(const Var& x) const { return classify_(dropout_(conv_(x))); }

 private:
  nn::ConvNorm conv_;
  nn::Dropout dropout_;
  nn::Conv2d classify_;
};

class DeepLabV3 : public Network {
 public:
  DeepLabV3(const NetworkParts& parts, const nn::Scope& head)
      : mode_(&parts.root.mode()),
        encoder_(parts.make_encoder(parts.root / "backbone", {.channels = parts.channels, .output_stride = 8})),
        aspp_(head / 0, {.in = encoder_->taps().back().channels}),
        refine_(head / 1, head / 2, {.in = Aspp::kWidth, .out = Aspp::kWidth}),
        classify_(head / 4, {.in = Aspp::kWidth, .out = parts.classes, .kernel = 1, .bias = true}),
        auxiliary_(parts.root / "aux_classifier", pyramid_of(encoder_->taps())[2].channels, parts.classes) {}

  Logits operator()(const Var& images) const override {
    const auto to_full_size = [&](const Var& x) { return PendingResize(x, images.size(), Interpolation::bilinear); };
    const std::array<Var, 4> levels = pyramid_of((*encoder_)(images));
    const Var refined = refine_(aspp_(levels[3]));
    Logits logits{.main = to_full_size(classify_(refined)), .features = refined};
    if (mode_->is_training && mode_->uses_auxiliary_head) logits.auxiliary = to_full_size(auxiliary_(levels[2]));
    return logits;
  }

  Tap features() const override { return {Aspp::kWidth, encoder_->taps().back().stride}; }

  std::string encoder_prefix() const override { return "backbone."; }

 private:
  const nn::Mode* mode_;
  std::unique_ptr<Encoder> encoder_;
  Aspp aspp_;
  nn::ConvNorm refine_;
  nn::Conv2d classify_;
  AuxiliaryHead auxiliary_;
};

}  // namespace

std::unique_ptr<Network> deeplab_v3(const NetworkParts& parts) {
  return std::make_unique<DeepLabV3>(parts, parts.root / "classifier");
}

}  // namespace kerf
