// ResNet (He et al., 2016), under torchvision's names. The deep stem has timm's.
#include <optional>

#include "kerf/models/encoders/encoders.h"
#include "kerf/nn/layers.h"

namespace kerf {
namespace {

constexpr int kFirstStageWidth = 64;
constexpr int kBottleneckExpansion = 4;
constexpr int kLastStage = 3;

nn::ConvSpec conv(int in, int out, int kernel, int stride = 1, int dilation = 1) {
  return {
      .in = in, .out = out, .kernel = kernel, .stride = stride, .dilation = dilation, .init = nn::ConvInit::he_normal};
}

std::vector<nn::ConvSpec> basic_branch(int in, int width, Stepping step) {
  return {conv(in, width, 3, step.stride, step.first_dilation), conv(width, width, 3, 1, step.dilation)};
}

std::vector<nn::ConvSpec> bottleneck_branch(int in, int width, Stepping step) {
  return {conv(in, width, 1), conv(width, width, 3, step.stride, step.first_dilation),
          conv(width, width * kBottleneckExpansion, 1)};
}

/// ReLU(branch(x) + shortcut(x))
class ResidualBlock {
 public:
  ResidualBlock(const nn::Scope& scope, const std::vector<nn::ConvSpec>& branch, int stride) {
    for (const nn::ConvSpec& layer : branch) {
      const size_t number = branch_.size() + 1;
      branch_.emplace_back(scope / fmt::format("conv{}", number), scope / fmt::format("bn{}", number), layer);
    }
    const int in = branch.front().in;
    const int out = branch.back().out;
    if (stride != 1 || in != out) {
      shortcut_.emplace(scope / "downsample", conv(in, out, 1, stride), nn::BatchNormSpec{Activation::none});
    }
  }

  Var operator()(Var x) const {
    const Var residual = shortcut_ ? (*shortcut_)(x) : x;
    for (size_t i = 0; i + 1 < branch_.size(); ++i) x = branch_[i](x);
    return branch_.back()(x, residual);
  }

 private:
  std::vector<nn::ConvNorm> branch_;
  std::optional<nn::ConvNorm> shortcut_;
};

class ResNet : public Encoder {
 public:
  ResNet(const nn::Scope& scope, const ResNetSpec& spec, const EncoderOptions& options)
      : pool_{.size = 3, .stride = 2, .pad = 1, .rounds_up = options.pool_rounds_up} {
    add_stem(scope, spec, options.channels);
    const auto make_branch = spec.has_bottlenecks ? bottleneck_branch : basic_branch;
    int in = taps_.back().channels;
    for (int stage = 0, stride = 4; stride <= options.last_stride; ++stage, stride *= 2) {
      Stepping step = stage == 0 ? Stepping{} : options.stepping_to(stride);  // the pool has halved the first's map
      const bool is_multi_grid = options.dilation_rule == DilationRule::multi_grid && stage == kLastStage;
      std::vector<ResidualBlock>& blocks = stages_.emplace_back();
      for (int block = 0; block < spec.depths.at(stage); ++block) {
        if (is_multi_grid) step.first_dilation = step.dilation = options.stepping_to(stride).dilation << block;
        const std::vector<nn::ConvSpec> branch = make_branch(in, kFirstStageWidth << stage, step);
        blocks.emplace_back(scope / fmt::format("layer{}", stage + 1) / block, branch, step.stride);
        in = branch.back().out;
        step = step.onward();
      }
      taps_.push_back(options.tap(in, stride));
    }
  }

  std::vector<Tap> taps() const override { return taps_; }

  std::vector<Var> operator()(const Var& images) const override {
    Var x = images;
    for (const nn::ConvNorm& layer : stem_) x = layer(x);
    std::vector<Var> features{x};
    x = max_pool(x, pool_);
    for (const std::vector<ResidualBlock>& stage : stages_) {
      for (const ResidualBlock& block : stage) x = block(x);
      features.push_back(x);
    }
    return features;
  }

 private:
  void add_stem(const nn::Scope& scope, const ResNetSpec& spec, int channels) {
    const nn::Scope layers = scope / "conv1";
    const int width = spec.has_deep_stem ? 2 * kFirstStageWidth : kFirstStageWidth;
    if (spec.has_deep_stem) {
      stem_.emplace_back(layers / 0, layers / 1, conv(channels, kFirstStageWidth, 3, 2));
      stem_.emplace_back(layers / 3, layers / 4, conv(kFirstStageWidth, kFirstStageWidth, 3));
      stem_.emplace_back(layers / 6, scope / "bn1", conv(kFirstStageWidth, width, 3));
    } else {
      stem_.emplace_back(layers, scope / "bn1", conv(channels, width, 7, 2));
    }
    taps_.push_back({width, 2});
  }

  std::vector<nn::ConvNorm> stem_;
  PoolWindow pool_;
  std::vector<std::vector<ResidualBlock>> stages_;
  std::vector<Tap> taps_;
};

}  // namespace

MakeEncoder resnet(const ResNetSpec& spec) {
  return [spec](const nn::Scope& scope, const EncoderOptions& options) {
    return std::make_unique<ResNet>(scope, spec, options);
  };
}

}  // namespace kerf
