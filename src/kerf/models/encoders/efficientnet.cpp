// EfficientNet (Tan and Le, 2019), as segmentation_models_pytorch builds and names it. timm's pads and normalises
// otherwise, and so is another network.
#include <cmath>
#include <optional>

#include "kerf/models/encoders/encoders.h"
#include "kerf/nn/convolutions.h"
#include "kerf/nn/dropout.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

struct StageSpec {
  int blocks;
  int kernel;
  bool halves;
  int expansion;
  int width;
};

constexpr int kStemWidth = 32;
constexpr std::array<StageSpec, 7> kStagesOfB0{{
    {.blocks = 1, .kernel = 3, .halves = false, .expansion = 1, .width = 16},
    {.blocks = 2, .kernel = 3, .halves = true, .expansion = 6, .width = 24},
    {.blocks = 2, .kernel = 5, .halves = true, .expansion = 6, .width = 40},
    {.blocks = 3, .kernel = 3, .halves = true, .expansion = 6, .width = 80},
    {.blocks = 3, .kernel = 5, .halves = false, .expansion = 6, .width = 112},
    {.blocks = 4, .kernel = 5, .halves = true, .expansion = 6, .width = 192},
    {.blocks = 1, .kernel = 3, .halves = false, .expansion = 6, .width = 320},
}};
constexpr float kDeepestDropPath = 0.2f;

constexpr nn::BatchNormSpec norm_then(Activation activation) {
  return {.activation = activation, .epsilon = 1e-3f, .momentum = 0.01f};
}

/// The nearest multiple of 8, but never a tenth short.
int scale_width(int width, double factor) {
  const double exact = width * factor;
  const int nearest = static_cast<int>(std::lround(exact / kChannelMultiple)) * kChannelMultiple;
  return nearest < 0.9 * exact ? nearest + kChannelMultiple : nearest;
}

/// TensorFlow's "same" padding, worked out once for a map of `side` pixels: an even side gets a pixel less in front.
nn::ConvSpec padded_for(int side, nn::ConvSpec conv) {
  if (conv.stride == 2 && side % 2 == 0) {
    conv.pad = conv.kernel / 2 - 1;
    conv.extra_pad = 1;
  }
  return conv;
}

struct BlockSpec {
  int in;
  int out;
  nn::ConvSpec depthwise;
  int stride;  ///< of its result against the image, without dilation
};

std::vector<BlockSpec> plan_blocks(const EfficientNetSpec& spec, const EncoderOptions& options) {
  std::vector<BlockSpec> blocks;
  int in = scale_width(kStemWidth, spec.width);
  int stride = 2;
  Stepping step;
  for (const StageSpec& stage : kStagesOfB0) {
    const int side = ceil_div(spec.resolution, stride);
    if (stage.halves) {
      stride *= 2;
      step = options.stepping_to(stride);
    }
    const int out = scale_width(stage.width, spec.width);
    for (int block = 0; block < std::ceil(stage.blocks * spec.depth); ++block) {
      const nn::ConvSpec depthwise{
          .in = in * stage.expansion, .kernel = stage.kernel, .stride = step.stride, .dilation = step.first_dilation};
      blocks.push_back({in, out, padded_for(side, depthwise), stride});
      in = out;
      step = step.onward();
    }
  }
  return blocks;
}

void start_last_level_early(std::span<BlockSpec> blocks, int count, const EncoderOptions& options) {
  const auto first = std::ranges::find(blocks, blocks.back().stride, &BlockSpec::stride);
  for (BlockSpec& block : std::span(first - count, first)) {
    block.stride = first->stride;
    if (options.dilation_rule == DilationRule::smp) block.depthwise.dilation = first->depthwise.dilation;
  }
}

/// Weighs each channel by what the whole map holds.
class SqueezeExcite {
 public:
  SqueezeExcite(const nn::Scope& scope, int channels, int squeezed)
      : squeeze_(scope / "_se_reduce", {.in = channels, .out = squeezed, .kernel = 1, .bias = true}),
        excite_(scope / "_se_expand", {.in = squeezed, .out = channels, .kernel = 1, .bias = true}) {}

  Var operator()(const Var& x) const {
    const Var summary = activate(squeeze_(average_pool(x, 1)), Activation::silu);
    return scale_channels(x, activate(excite_(summary), Activation::sigmoid));
  }

 private:
  nn::Conv2d squeeze_;
  nn::Conv2d excite_;
};

class InvertedBottleneck {
 public:
  InvertedBottleneck(const nn::Scope& scope, const BlockSpec& spec, float drop_path)
      : depthwise_(scope / "_depthwise_conv", scope / "_bn1", spec.depthwise, norm_then(Activation::silu)),
        gate_(scope, spec.depthwise.in, spec.in / 4),
        project_(scope / "_project_conv", scope / "_bn2", {.in = spec.depthwise.in, .out = spec.out, .kernel = 1},
                 norm_then(Activation::none)) {
    if (spec.depthwise.in != spec.in) {
      expand_.emplace(scope / "_expand_conv", scope / "_bn0",
                      nn::ConvSpec{.in = spec.in, .out = spec.depthwise.in, .kernel = 1}, norm_then(Activation::silu));
    }
    if (spec.in == spec.out) residual_path_.emplace(scope, drop_path, DropUnit::image);
  }

  Var operator()(const Var& x) const {
    const Var wide = expand_ ? (*expand_)(x) : x;
    const Var branch = project_(gate_(depthwise_(wide)));
    return residual_path_ ? (*residual_path_)(branch, x) : branch;
  }

 private:
  std::optional<nn::ConvNorm> expand_;
  nn::DepthwiseNorm depthwise_;
  SqueezeExcite gate_;
  nn::ConvNorm project_;
  std::optional<nn::Dropout> residual_path_;
};

class EfficientNet : public Encoder {
 public:
  EfficientNet(const nn::Scope& scope, const EfficientNetSpec& spec, const EncoderOptions& options)
      : taps_{{scale_width(kStemWidth, spec.width), 2}},
        stem_(scope / "_conv_stem", scope / "_bn0",
              padded_for(spec.resolution, {.in = options.channels, .out = taps_[0].channels, .stride = 2}),
              norm_then(Activation::silu)) {
    std::vector<BlockSpec> plan = plan_blocks(spec, options);
    start_last_level_early(plan, spec.early_blocks, options);
    const int count = static_cast<int>(plan.size());
    int next = 0;
    for (int stride = 4; stride <= options.last_stride; stride *= 2) {
      std::vector<InvertedBottleneck>& level = levels_.emplace_back();
      for (; next < count && plan[next].stride <= stride; ++next) {
        level.emplace_back(scope / "_blocks" / next, plan[next], kDeepestDropPath * next / count);
      }
      taps_.push_back(options.tap(plan[next - 1].out, stride));
    }
  }

  std::vector<Tap> taps() const override { return taps_; }

  std::vector<Var> operator()(const Var& images) const override {
    Var x = stem_(images);
    std::vector<Var> features{x};
    for (const std::vector<InvertedBottleneck>& level : levels_) {
      for (const InvertedBottleneck& block : level) x = block(x);
      features.push_back(x);
    }
    return features;
  }

 private:
  std::vector<Tap> taps_;
  nn::ConvNorm stem_;
  std::vector<std::vector<InvertedBottleneck>> levels_;  // the blocks from one tap to the next
};

}  // namespace

MakeEncoder efficientnet(const EfficientNetSpec& spec) {
  return [spec](const nn::Scope& scope, const EncoderOptions& options) {
    return std::make_unique<EfficientNet>(scope, spec, options);
  };
}

}  // namespace kerf
