// The Pyramid Vision Transformer (Wang et al., 2021), PVTv2 (Wang et al., 2022) and SegFormer's MiT (Xie et al., 2021),
// under their authors' names.
#include <numeric>
#include <optional>

#include "kerf/autograd/token_ops.h"
#include "kerf/base/error.h"
#include "kerf/models/encoders/encoders.h"
#include "kerf/nn/transformer.h"

namespace kerf {
namespace {

struct PvtStage {
  int patch;
  int heads;
  int reduction;
  int expansion;
  int positions;  ///< v1's table: the tokens of a 224x224 image, and in the last stage a class token before them
};

constexpr std::array<PvtStage, 4> kPvtStages{{
    {.patch = 4, .heads = 1, .reduction = 8, .expansion = 8, .positions = 56 * 56},
    {.patch = 2, .heads = 2, .reduction = 4, .expansion = 8, .positions = 28 * 28},
    {.patch = 2, .heads = 5, .reduction = 2, .expansion = 4, .positions = 14 * 14},
    {.patch = 2, .heads = 8, .reduction = 1, .expansion = 4, .positions = 1 + 7 * 7},
}};
constexpr int kMitExpansion = 4;
constexpr float kDeepestPvtDropPath = 0.1f;

nn::TransformerSpec block_spec(const PvtSpec& spec, int stage) {
  const bool is_v1 = spec.kind == PvtKind::v1;
  return {.width = kPvtStages[stage].heads * spec.head_width,
          .heads = kPvtStages[stage].heads,
          .reduction = kPvtStages[stage].reduction,
          .expansion = spec.kind == PvtKind::mit ? kMitExpansion : kPvtStages[stage].expansion,
          .mixes_neighbours = !is_v1,
          .linear_init = nn::ConvInit::small_normal,
          .conv_init = is_v1 ? nn::ConvInit::torch_default : nn::ConvInit::he_normal};
}

nn::ConvSpec patch_spec(const PvtSpec& spec, int stage, int in) {
  const nn::TransformerSpec block = block_spec(spec, stage);
  const int stride = kPvtStages[stage].patch;
  const int overlap = spec.kind == PvtKind::v1 ? 0 : stride - 1;
  return {.in = in,
          .out = block.width,
          .kernel = stride + overlap,
          .stride = stride,
          .pad = overlap,
          .bias = true,
          .init = block.conv_init};
}

/// The authors number each kind of layer by its stage, from 1: patch_embed1, block1, norm1.
std::string numbered(std::string_view kind, int stage) { return fmt::format("{}{}", kind, stage + 1); }

class Stage {
 public:
  Stage(const nn::Scope& scope, const PvtSpec& spec, int stage, const nn::ConvSpec& patches)
      : embed_(scope / numbered("patch_embed", stage) / "proj", patches),
        embed_norm_(scope / numbered("patch_embed", stage) / "norm", patches.out) {
    const int earlier = std::reduce(spec.depths.begin(), spec.depths.begin() + stage);
    const int deepest = std::reduce(spec.depths.begin(), spec.depths.end()) - 1;
    nn::TransformerSpec block = block_spec(spec, stage);
    for (int i = 0; i < spec.depths[stage]; ++i) {
      block.drop_path = kDeepestPvtDropPath * (earlier + i) / deepest;
      blocks_.emplace_back(scope / numbered("block", stage) / i, block);
    }
    if (spec.kind == PvtKind::v1) {
      positions_ = &scope.declare(numbered("pos_embed", stage),
                                  {{1, kPvtStages[stage].positions, block.width}, nn::normal(0.02)});
    } else {
      closing_norm_.emplace(scope / numbered("norm", stage), block.width, nn::LayerNorm::kBlockEpsilon);
    }
  }

  Var operator()(const Var& input) const {
    Var x = embed_norm_(embed_(input));
    if (positions_ != nullptr) x = add_positions(x, positions_->var());
    PendingSum tokens{x};
    for (const nn::TransformerBlock& block : blocks_) tokens = block(tokens);
    return closing_norm_ ? (*closing_norm_)(tokens).normalized : tokens.summed();
  }

 private:
  nn::Conv2d embed_;
  nn::LayerNorm embed_norm_;
  const nn::Parameter* positions_ = nullptr;
  std::vector<nn::TransformerBlock> blocks_;
  std::optional<nn::LayerNorm> closing_norm_;
};

class PyramidTransformer : public Encoder {
 public:
  PyramidTransformer(const nn::Scope& scope, const PvtSpec& spec, const EncoderOptions& options) {
    require<UsageError>(options.output_stride >= options.last_stride,
                        "this model keeps its maps at 1/{} of the image by dilation, which a transformer cannot do. "
                        "Give it a ResNet or an EfficientNet, or choose another model",
                        options.output_stride);
    for (int stage = 0, stride = 4; stride <= options.last_stride; ++stage, stride *= 2) {
      const nn::ConvSpec patches = patch_spec(spec, stage, stage == 0 ? options.channels : taps_.back().channels);
      stages_.emplace_back(scope, spec, stage, patches);
      taps_.push_back({patches.out, stride});
    }
  }

  std::vector<Tap> taps() const override { return taps_; }

  std::vector<Var> operator()(const Var& images) const override {
    std::vector<Var> features;
    features.reserve(stages_.size());
    for (const Stage& stage : stages_) features.push_back(stage(features.empty() ? images : features.back()));
    return features;
  }

 private:
  std::vector<Stage> stages_;
  std::vector<Tap> taps_;
};

}  // namespace

MakeEncoder pvt(const PvtSpec& spec) {
  return [spec](const nn::Scope& scope, const EncoderOptions& options) {
    return std::make_unique<PyramidTransformer>(scope, spec, options);
  };
}

}  // namespace kerf
