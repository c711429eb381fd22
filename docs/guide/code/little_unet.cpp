#include "little_unet.h"

#include <array>

#include "kerf/models/registry.h"
#include "kerf/nn/layers.h"

#include "steel.h"

namespace kerf::guide {
namespace {

constexpr std::array kLevelWidths{8, 16, 24, 32};  // at strides 1, 2, 4 and 8
// ReLU's kink would let one rounding error change the course of training, and other CPUs would print other scores.
constexpr nn::BatchNormSpec kSmooth{.activation = Activation::silu};

class LittleUNet : public Network {
 public:
  LittleUNet(const NetworkParts& parts, bool has_skips)
      : has_skips_(has_skips),
        classify_(parts.root / "classify", {.in = kLevelWidths[0], .out = parts.classes, .kernel = 1, .bias = true}) {
    int in = parts.channels;
    for (int level = 0; level < std::ssize(kLevelWidths); ++level) {
      const nn::ConvSpec conv{.in = in, .out = kLevelWidths[level], .stride = level == 0 ? 1 : 2};
      down_.emplace_back(parts.root / "down" / level, conv, kSmooth);
      in = conv.out;
    }
    for (int level = 0; level + 1 < std::ssize(kLevelWidths); ++level) {
      const int joined = kLevelWidths[level + 1] + (has_skips ? kLevelWidths[level] : 0);
      up_.emplace_back(parts.root / "up" / level, nn::ConvSpec{.in = joined, .out = kLevelWidths[level]}, kSmooth);
    }
  }

  Logits operator()(const Var& images) const override {
    Var x = images;
    std::vector<Var> skips;
    for (const nn::ConvNorm& layer : down_) {
      x = layer(x);
      skips.push_back(x);
    }
    for (int level = std::ssize(up_) - 1; level >= 0; --level) {
      const Var& skip = skips[level];
      x = up_[level].on_joined(has_skips_ ? std::vector{x, skip} : std::vector{x}, skip.size());
    }
    return {.main = classify_(x), .features = x};
  }

  Tap features() const override { return {kLevelWidths[0], 1}; }

 private:
  bool has_skips_;
  std::vector<nn::ConvNorm> down_;
  std::vector<nn::ConvNorm> up_;
  nn::Conv2d classify_;
};

}  // namespace

Model little_unet(bool has_skips) {
  register_architecture("little-unet",
                        [has_skips](const auto& parts) { return std::make_unique<LittleUNet>(parts, has_skips); });
  return steel_model("little-unet");
}

}  // namespace kerf::guide
