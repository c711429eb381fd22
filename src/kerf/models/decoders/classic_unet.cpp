// The U-Net of Ronneberger et al. (2015) in its usual form today, with padding and BatchNorm, under the names of
// milesial/Pytorch-UNet. It is its own encoder.
#include "kerf/autograd/map_ops.h"
#include "kerf/base/error.h"
#include "kerf/models/decoders/decoders.h"
#include "kerf/nn/convolutions.h"

namespace kerf {
namespace {

constexpr int kFirstWidth = 64;
constexpr int kLevels = 4;
constexpr int kFeatureLevel = 2;

class DoubleConv {
 public:
  DoubleConv(const nn::Scope& scope, int in, int out)
      : first_(scope / "double_conv" / 0, scope / "double_conv" / 1, {.in = in, .out = out}),
        second_(scope / "double_conv" / 3, scope / "double_conv" / 4, {.in = out, .out = out}) {}

  Var operator()(const Var& x) const { return second_(first_(x)); }

 private:
  nn::ConvNorm first_;
  nn::ConvNorm second_;
};

class UpBlock {
 public:
  UpBlock(const nn::Scope& scope, int in) : grow_(scope / "up", in, in / 2, 2), merge_(scope / "conv", in, in / 2) {}

  Var operator()(const Var& x, const Var& skip) const {
    // Zeros stand for the odd row or column that the pool dropped.
    const Var grown = place(grow_(x), {skip.size(), skip.nhwc().c});
    return merge_(resize_concat({skip, grown}, skip.size(), Interpolation::nearest));
  }

 private:
  nn::TransposedConv2d grow_;
  DoubleConv merge_;
};

class ClassicUNet : public Network {
 public:
  explicit ClassicUNet(const NetworkParts& parts)
      : first_(parts.root / "inc", parts.channels, kFirstWidth),
        head_(parts.root / "outc" / "conv", {.in = kFirstWidth, .out = parts.classes, .kernel = 1, .bias = true}) {
    int width = kFirstWidth;
    for (int level = 1; level <= kLevels; ++level, width *= 2) {
      down_.emplace_back(parts.root / fmt::format("down{}", level) / "maxpool_conv" / 1, width, 2 * width);
    }
    for (int level = 1; level <= kLevels; ++level, width /= 2) {
      up_.emplace_back(parts.root / fmt::format("up{}", level), width);
    }
  }

  Logits operator()(const Var& images) const override {
    std::vector<Var> skips;
    Var x = first_(images);
    for (const DoubleConv& block : down_) {
      skips.push_back(x);
      x = block(max_pool(x, {.size = 2, .stride = 2}));
    }
    Var features;
    for (const UpBlock& block : up_) {
      x = block(x, skips.back());
      skips.pop_back();
      if (skips.size() == kFeatureLevel) features = x;
    }
    return {.main = head_(x), .features = features};
  }

  Tap features() const override { return {kFirstWidth << kFeatureLevel, 1 << kFeatureLevel}; }

  std::string encoder_prefix() const override { return ""; }

 private:
  DoubleConv first_;
  std::vector<DoubleConv> down_;
  std::vector<UpBlock> up_;
  nn::Conv2d head_;
};

}  // namespace

std::unique_ptr<Network> classic_unet(const NetworkParts& parts) {
  require<UsageError>(parts.encoder_name == kNoEncoder,
                      "unet-classic is its own encoder, and cannot take {}. Give --encoder {}, or --model unet",
                      parts.encoder_name, kNoEncoder);
  return std::make_unique<ClassicUNet>(parts);
}

}  // namespace kerf
