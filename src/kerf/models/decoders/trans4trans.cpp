// Trans4Trans (Zhang et al., 2021), under its authors' names: every level passes through a small transformer of its
// own, and the results are summed at stride 4.
#include "kerf/models/decoders/decoders.h"
#include "kerf/nn/transformer.h"

namespace kerf {
namespace {

constexpr int kParsingWidth = 64;
constexpr std::array kReductions{4, 4, 4, 1};

nn::TransformerSpec block_spec(const std::string& encoder, int level) {
  const bool is_second_version = encoder.starts_with("mit-");  // the authors' follows its encoder
  return {.width = kParsingWidth,
          .heads = 2,
          .reduction = kReductions[level],
          .query_key_value_bias = false,
          .expansion = 2,
          .mixes_neighbours = is_second_version,
          .activation = Activation::hardswish,
          .linear_init = is_second_version ? nn::ConvInit::small_normal : nn::ConvInit::torch_default,
          .conv_init = is_second_version ? nn::ConvInit::he_normal : nn::ConvInit::torch_default};
}

class ParsingModule {
 public:
  ParsingModule(const nn::Scope& scope, int in, const nn::TransformerSpec& block)
      : project_(scope / "proj" / "proj", in, block.width, block.linear_init),
        norm_(scope / "proj" / "norm", block.width),
        block_(scope, block) {}

  Var operator()(const Var& x) const { return block_({norm_(project_(x))}).summed(); }

 private:
  nn::Linear project_;
  nn::LayerNorm norm_;
  nn::TransformerBlock block_;
};

class Trans4Trans : public Network {
 public:
  Trans4Trans(const NetworkParts& parts, const nn::Scope& head)
      : encoder_(parts.make_encoder(parts.root / "encoder", {.channels = parts.channels})),
        classify_(head / "pred", {.in = kParsingWidth, .out = parts.classes, .kernel = 1, .bias = true}) {
    const std::array<Tap, 4> taps = pyramid_of(encoder_->taps());
    for (int level = 0; level < 4; ++level) {
      modules_.emplace_back(head / fmt::format("head{}", level + 1), taps[level].channels,
                            block_spec(parts.encoder_name, level));
    }
  }

  Logits operator()(const Var& images) const override {
    const std::array<Var, 4> levels = pyramid_of((*encoder_)(images));
    Var sum = modules_[0](levels[0]);
    for (int level = 1; level < 4; ++level) {
      sum = add(sum, resize(modules_[level](levels[level]), sum.size(), Interpolation::bilinear_corners));
    }
    return {.main = {classify_(sum), images.size(), Interpolation::bilinear_corners}, .features = sum};
  }

  Tap features() const override { return {kParsingWidth, 4}; }

 private:
  std::unique_ptr<Encoder> encoder_;
  std::vector<ParsingModule> modules_;
  nn::Conv2d classify_;
};

}  // namespace

std::unique_ptr<Network> trans4trans(const NetworkParts& parts) {
  return std::make_unique<Trans4Trans>(parts, parts.root / "fpt_head");
}

}  // namespace kerf
