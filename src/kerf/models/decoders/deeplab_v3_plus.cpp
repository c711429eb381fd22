// DeepLabV3+ (Chen et al., 2018), as segmentation_models_pytorch builds and names it: context from stride 16, joined
// with detail from stride 4.
#include "kerf/models/decoders/aspp.h"
#include "kerf/models/decoders/decoders.h"

namespace kerf {
namespace {

constexpr int kDetailWidth = 48;
constexpr nn::ConvInit kDecoderInit = nn::ConvInit::he_uniform;

AtrousConv separable(const nn::Scope& conv_scope, const nn::Scope& norm_scope, int in) {
  return {conv_scope, norm_scope, {.in = in, .out = Aspp::kWidth, .init = kDecoderInit}, /*is_separable=*/true};
}

class DeepLabV3Plus : public Network {
 public:
  DeepLabV3Plus(const NetworkParts& parts, const nn::Scope& decoder)
      : encoder_(
            parts.make_encoder(parts.root / "encoder",
                               {.channels = parts.channels, .output_stride = 16, .dilation_rule = DilationRule::smp})),
        aspp_(decoder / "aspp" / 0,
              {.in = encoder_->taps().back().channels, .is_separable = true, .init = kDecoderInit}),
        refine_(separable(decoder / "aspp" / 1, decoder / "aspp" / 2, Aspp::kWidth)),
        narrow_(
            decoder / "block1",
            {.in = pyramid_of(encoder_->taps())[0].channels, .out = kDetailWidth, .kernel = 1, .init = kDecoderInit}),
        merge_(separable(decoder / "block2" / 0, decoder / "block2" / 1, Aspp::kWidth + kDetailWidth)),
        classify_(parts.root / "segmentation_head" / 0, {.in = Aspp::kWidth,
                                                         .out = parts.classes,
                                                         .kernel = 1,
                                                         .bias = true,
                                                         .init = nn::ConvInit::xavier_uniform}) {}

  Logits operator()(const Var& images) const override {
    const std::array<Var, 4> levels = pyramid_of((*encoder_)(images));
    const Var context = refine_(aspp_(levels[3]));
    const Var detail = narrow_(levels[0]);
    const Var merged = merge_(resize_concat({context, detail}, detail.size(), Interpolation::bilinear_corners));
    return {.main = {classify_(merged), images.size(), Interpolation::bilinear_corners}, .features = merged};
  }

  Tap features() const override { return {Aspp::kWidth, 4}; }

 private:
  std::unique_ptr<Encoder> encoder_;
  Aspp aspp_;
  AtrousConv refine_;
  nn::ConvNorm narrow_;
  AtrousConv merge_;
  nn::Conv2d classify_;
};

}  // namespace

std::unique_ptr<Network> deeplab_v3_plus(const NetworkParts& parts) {
  return std::make_unique<DeepLabV3Plus>(parts, parts.root / "decoder");
}

}  // namespace kerf
