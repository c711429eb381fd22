// U-Net (Ronneberger et al., 2015) on any encoder, as segmentation_models_pytorch builds and names it.
#include <array>

#include "kerf/models/decoders/decoders.h"
#include "kerf/nn/layers.h"

namespace kerf {
namespace {

constexpr std::array kWidths{256, 128, 64, 32, 16};
constexpr Tap kUNetFeatures{kWidths[2], 4};

class DecoderBlock {
 public:
  DecoderBlock(const nn::Scope& scope, int in, int out)
      : first_(scope / "conv1", {.in = in, .out = out, .init = nn::ConvInit::he_uniform}),
        second_(scope / "conv2", {.in = out, .out = out, .init = nn::ConvInit::he_uniform}) {}

  /// Brings the maps to one size, joins them and convolves twice.
  Var operator()(const std::vector<Var>& maps, MapSize size) const { return second_(first_.on_joined(maps, size)); }

 private:
  nn::ConvNorm first_;
  nn::ConvNorm second_;
};

std::vector<DecoderBlock> make_blocks(const nn::Scope& scope, std::vector<Tap> skips) {
  std::vector<DecoderBlock> blocks;
  int in = skips.back().channels;
  skips.pop_back();
  for (const int out : kWidths) {
    if (!skips.empty()) {
      in += skips.back().channels;
      skips.pop_back();
    }
    blocks.emplace_back(scope / static_cast<int>(blocks.size()), in, out);
    in = out;
  }
  return blocks;
}

class UNet : public Network {
 public:
  explicit UNet(const NetworkParts& parts)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels})),
        blocks_(make_blocks(parts.root / "decoder" / "blocks", encoder_->taps())),
        head_(parts.root / "segmentation_head" / 0,
              {.in = kWidths.back(), .out = parts.classes, .bias = true, .init = nn::ConvInit::xavier_uniform}) {}

  Logits operator()(const Var& images) const override {
    std::vector<Var> skips = (*encoder_)(images);
    Var x = skips.back();
    skips.pop_back();
    Var features;
    int stride = 1 << kWidths.size();
    for (const DecoderBlock& block : blocks_) {
      stride /= 2;
      if (skips.empty()) {
        x = block({x}, images.size() / stride);
      } else {
        x = block({x, skips.back()}, skips.back().size());
        skips.pop_back();
      }
      if (stride == kUNetFeatures.stride) features = x;
    }
    return {.main = head_(x), .features = features};
  }

  Tap features() const override { return kUNetFeatures; }

 private:
  std::unique_ptr<Encoder> encoder_;
  std::vector<DecoderBlock> blocks_;
  nn::Conv2d head_;
};

}  // namespace

std::unique_ptr<Network> unet(const NetworkParts& parts) { return std::make_unique<UNet>(parts); }

}  // namespace kerf
