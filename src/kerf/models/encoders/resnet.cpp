// ResNet (He et al., 2016), under torchvision's names.
#include "kerf/models/encoders/resnet.h"

#include <optional>

#include "kerf/nn/layers.h"

namespace kerf {
namespace {

constexpr int kStemWidth = 64;

nn::ConvSpec conv(int in, int out, int kernel, int stride) {
  return {.in = in, .out = out, .kernel = kernel, .stride = stride, .init = nn::ConvInit::he_normal};
}

class BasicBlock {
 public:
  BasicBlock(const nn::Scope& scope, int in, int out, int stride)
      : first_(scope / "conv1", scope / "bn1", conv(in, out, 3, stride)),
        second_(scope / "conv2", scope / "bn2", conv(out, out, 3, 1)) {
    if (stride != 1 || in != out) {
      shortcut_.emplace(scope / "downsample", conv(in, out, 1, stride), nn::BatchNormSpec{Activation::none});
    }
  }

  Var operator()(const Var& x) const {
    const Var residual = shortcut_ ? (*shortcut_)(x) : x;
    return second_(first_(x), residual);
  }

 private:
  nn::ConvNorm first_;
  nn::ConvNorm second_;
  std::optional<nn::ConvNorm> shortcut_;
};

class ResNet : public Encoder {
 public:
  ResNet(const nn::Scope& scope, const ResNetSpec& spec, const EncoderOptions& options)
      : stem_(scope / "conv1", scope / "bn1", conv(options.channels, kStemWidth, 7, 2)), taps_{{kStemWidth, 2}} {
    int in = kStemWidth;
    for (int stage = 0; stage < 4; ++stage) {
      const int out = kStemWidth << stage;
      for (int block = 0; block < spec.depths[stage]; ++block) {
        const int stride = stage > 0 && block == 0 ? 2 : 1;
        stages_[stage].emplace_back(scope / fmt::format("layer{}", stage + 1) / block, in, out, stride);
        in = out;
      }
      taps_.push_back({out, 4 << stage});
    }
  }

  std::vector<Tap> taps() const override { return taps_; }

  std::vector<Var> operator()(const Var& images) const override {
    std::vector<Var> features{stem_(images)};
    Var x = max_pool(features.back(), {.size = 3, .stride = 2, .pad = 1});
    for (const std::vector<BasicBlock>& stage : stages_) {
      for (const BasicBlock& block : stage) x = block(x);
      features.push_back(x);
    }
    return features;
  }

 private:
  nn::ConvNorm stem_;
  std::array<std::vector<BasicBlock>, 4> stages_;
  std::vector<Tap> taps_;
};

}  // namespace

MakeEncoder resnet(const ResNetSpec& spec) {
  return [spec](const nn::Scope& scope, const EncoderOptions& options) {
    return std::make_unique<ResNet>(scope, spec, options);
  };
}

}  // namespace kerf
