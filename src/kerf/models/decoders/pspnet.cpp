// PSPNet (Zhao et al., 2017), as segmentation_models_pytorch builds and names it: the encoder ends at stride 8, and
// means over ever smaller parts of the map supply the context.
#include <optional>

#include "kerf/models/decoders/decoders.h"
#include "kerf/nn/dropout.h"
#include "kerf/nn/layers.h"

namespace kerf {
namespace {

constexpr std::array kBins{1, 2, 3, 6};
constexpr int kPspWidth = 512;
constexpr nn::ConvInit kInit = nn::ConvInit::he_uniform;

/// One level of the pyramid. Its result is as wide as the map, with only its own share of the channels filled: a share
/// need not be a multiple of 8, so the levels are joined by adding them.
class PoolingLevel {
 public:
  PoolingLevel(const nn::Scope& scope, int level, int channels)
      : bins_(kBins[level]),
        share_(channels / static_cast<int>(kBins.size())),
        first_channel_(level * share_),
        conv_(scope / 0, {.in = channels, .out = share_, .kernel = 1, .bias = bins_ == 1, .init = kInit}) {
    if (bins_ > 1) norm_.emplace(scope / 1, share_);
  }

  Var operator()(const Var& x) const {
    const Var means = average_pool(x, bins_);
    const Var share = norm_ ? (*norm_)(conv_(means)) : activate(conv_(means), Activation::relu);
    const Var wide = place(share, {share.size(), x.nhwc().c, {.channel = first_channel_}});
    return resize(wide, x.size(), Interpolation::bilinear_corners);
  }

 private:
  int bins_;
  int share_;
  int first_channel_;
  nn::Conv2d conv_;
  std::optional<nn::BatchNorm> norm_;
};

class PspNet : public Network {
 public:
  PspNet(const NetworkParts& parts, const nn::Scope& decoder)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels, .last_stride = 8})),
        merge_(decoder / "conv", {.in = 2 * channels(), .out = kPspWidth, .kernel = 1, .init = kInit}),
        dropout_(decoder, 0.2f, DropUnit::channel),
        classify_(parts.root / "segmentation_head" / 0,
                  {.in = kPspWidth, .out = parts.classes, .bias = true, .init = nn::ConvInit::xavier_uniform}) {
    for (int level = 0; level < std::ssize(kBins); ++level) {
      pyramid_.emplace_back(decoder / "psp" / "blocks" / level / "pool" / 1, level, channels());
    }
  }

  Logits operator()(const Var& images) const override {
    const Var x = (*encoder_)(images).back();
    Var context;
    for (const PoolingLevel& level : pyramid_) context = context ? add(context, level(x)) : level(x);
    const Var merged = merge_(resize_concat({context, x}, x.size(), Interpolation::nearest));
    return {.main = {classify_(dropout_(merged)), images.size(), Interpolation::bilinear_corners}, .features = merged};
  }

  Tap features() const override { return {kPspWidth, encoder_->taps().back().stride}; }

 private:
  int channels() const { return encoder_->taps().back().channels; }

  std::unique_ptr<Encoder> encoder_;
  std::vector<PoolingLevel> pyramid_;
  nn::ConvNorm merge_;
  nn::Dropout dropout_;
  nn::Conv2d classify_;
};

}  // namespace

std::unique_ptr<Network> pspnet(const NetworkParts& parts) {
  return std::make_unique<PspNet>(parts, parts.root / "decoder");
}

}  // namespace kerf
