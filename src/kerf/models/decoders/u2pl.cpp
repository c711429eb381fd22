// The DeepLabV3+ of U2PL (Wang et al., 2022), under its authors' names. Unlike smp's, it works at stride 8 with dense
// filters, and keeps as many channels of detail as of context.
#include "kerf/models/decoders/aspp.h"
#include "kerf/models/decoders/decoders.h"
#include "kerf/models/decoders/u2pl_head.h"

namespace kerf {
namespace {

/// The branches of ASPP, joined by a 3x3 convolution.
class U2plContext {
 public:
  U2plContext(const nn::Scope& decoder, int in)
      : whole_image_(decoder / "aspp" / "conv1" / 1, decoder / "aspp" / "conv1" / 2,
                     {.in = in, .out = Aspp::kWidth, .kernel = 1}),
        merge_(decoder / "head", {.in = Aspp::kBranches * Aspp::kWidth, .out = Aspp::kWidth}),
        dropout_(decoder / "head", 0.1f, DropUnit::channel) {
    const auto add_branch = [&](int kernel, int dilation) {
      branches_.emplace_back(decoder / "aspp" / fmt::format("conv{}", branches_.size() + 2),
                             nn::ConvSpec{.in = in, .out = Aspp::kWidth, .kernel = kernel, .dilation = dilation});
    };
    add_branch(1, 1);
    for (const int rate : Aspp::kRates) add_branch(3, rate);
  }

  Var operator()(const Var& x) const {
    std::vector<Var> maps{whole_image_(average_pool(x, 1))};
    for (const nn::ConvNorm& branch : branches_) maps.push_back(branch(x));
    return dropout_(merge_(resize_concat(maps, x.size(), Interpolation::nearest)));
  }

 private:
  nn::ConvNorm whole_image_;
  std::vector<nn::ConvNorm> branches_;
  nn::ConvNorm merge_;
  nn::Dropout dropout_;
};

class U2plNetwork : public Network {
 public:
  U2plNetwork(const NetworkParts& parts, const nn::Scope& decoder)
      : mode_(&parts.root.mode()),
        encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels,
                                                             .output_stride = 8,
                                                             .dilation_rule = DilationRule::multi_grid,
                                                             .pool_rounds_up = true})),
        context_(decoder, channels_at(3)),
        detail_(decoder / "low_conv", {.in = channels_at(0), .out = Aspp::kWidth, .kernel = 1, .bias = true}),
        classify_(decoder / "classifier", {.in = kFeatures.channels, .out = parts.classes}),
        auxiliary_(parts.root / "auxor" / "aux", {.in = channels_at(2), .out = parts.classes, .blocks = 1}) {}

  Logits operator()(const Var& images) const override {
    const auto to_full_size = [&](const Var& x) {
      return PendingResize(x, images.size(), Interpolation::bilinear_corners);
    };
    const std::array<Var, 4> levels = pyramid_of((*encoder_)(images));
    const Var detail = detail_(levels[0]);
    Logits logits;
    logits.features = resize_concat({detail, context_(levels[3])}, detail.size(), Interpolation::bilinear_corners);
    logits.main = to_full_size(classify_(logits.features));
    if (mode_->is_training && mode_->uses_auxiliary_head) logits.auxiliary = to_full_size(auxiliary_(levels[2]));
    return logits;
  }

  Tap features() const override { return kFeatures; }

 private:
  static constexpr Tap kFeatures{2 * Aspp::kWidth, 4};

  int channels_at(int level) const { return pyramid_of(encoder_->taps())[level].channels; }

  const nn::Mode* mode_;
  std::unique_ptr<Encoder> encoder_;
  U2plContext context_;
  nn::ConvNorm detail_;
  U2plHead classify_;
  U2plHead auxiliary_;
};

}  // namespace

std::unique_ptr<Network> u2pl_network(const NetworkParts& parts) {
  return std::make_unique<U2plNetwork>(parts, parts.root / "decoder");
}

}  // namespace kerf
