// SegFormer (Xie et al., 2021), under its authors' names: every level is projected to one width, and all are fused at
// stride 4.
#include "kerf/models/decoders/decoders.h"
#include "kerf/nn/convolutions.h"
#include "kerf/nn/dropout.h"

namespace kerf {
namespace {

/// The paper's larger transformers get a wider head.
int width_for(const std::string& encoder) {
  constexpr std::array<std::string_view, 4> kLarger{"mit-b2", "mit-b3", "pvtv2-b2", "pvtv2-b3"};
  return std::ranges::count(kLarger, encoder) > 0 ? 768 : 256;
}

class SegFormer : public Network {
 public:
  SegFormer(const NetworkParts& parts, const nn::Scope& head, int width)
      : width_(width),
        encoder_(parts.make_encoder(parts.root / "backbone", {.channels = parts.channels})),
        fuse_(head / "linear_fuse" / "conv", head / "linear_fuse" / "bn",
              {.in = 4 * width, .out = width, .kernel = 1, .init = nn::ConvInit::he_normal}),
        dropout_(head, 0.1f, DropUnit::channel),
        classify_(head / "linear_pred", {.in = width, .out = parts.classes, .kernel = 1, .bias = true}) {
    for (const Tap& tap : pyramid_of(encoder_->taps())) {
      const nn::Scope level = head / fmt::format("linear_c{}", projections_.size() + 1);
      projections_.emplace_back(level / "proj", tap.channels, width, nn::ConvInit::torch_default);
    }
  }

  Logits operator()(const Var& images) const override {
    const std::array<Var, 4> levels = pyramid_of((*encoder_)(images));
    std::array<Var, 4> coarsest_first;
    for (int level = 3; level >= 0; --level) coarsest_first[3 - level] = projections_[level](levels[level]);
    const Var fused = fuse_.on_pyramid(coarsest_first, levels[0].size());
    return {.main = {classify_(dropout_(fused)), images.size(), Interpolation::bilinear}, .features = fused};
  }

  Tap features() const override { return {width_, 4}; }

  std::string encoder_prefix() const override { return "backbone."; }

 private:
  int width_;
  std::unique_ptr<Encoder> encoder_;
  std::vector<nn::Linear> projections_;
  nn::ConvNorm fuse_;
  nn::Dropout dropout_;
  nn::Conv2d classify_;
};

}  // namespace

std::unique_ptr<Network> segformer(const NetworkParts& parts) {
  return std::make_unique<SegFormer>(parts, parts.root / "decode_head", width_for(parts.encoder_name));
}

}  // namespace kerf
