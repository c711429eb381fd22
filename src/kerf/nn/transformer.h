// The block of the Pyramid Vision Transformer (Wang et al., 2021), which PVTv2, MiT and Trans4Trans share.
#pragma once

#include <optional>

#include "kerf/autograd/token_ops.h"
#include "kerf/nn/convolutions.h"
#include "kerf/nn/dropout.h"

namespace kerf::nn {

class LayerNorm {
 public:
  /// PyTorch's default, and the one that the authors give to the norms around a block.
  static constexpr float kUsualEpsilon = 1e-5f;
  static constexpr float kBlockEpsilon = 1e-6f;

  LayerNorm(const Scope& scope, int channels, float epsilon = kUsualEpsilon);

  Var operator()(const Var& x) const;
  SumAndNorm operator()(const PendingSum& x) const;

 private:
  const Parameter* gamma_;
  const Parameter* beta_;
  float epsilon_;
};

struct TransformerSpec {
  int width = 0;
  int heads = 1;
  int reduction = 1;  ///< keys and values come from a map this many times smaller on each side
  bool query_key_value_bias = true;
  int expansion = 4;              ///< of the feed-forward layer
  bool mixes_neighbours = false;  ///< the feed-forward layer has a depthwise 3x3 filter
  Activation activation = Activation::gelu;
  float drop_path = 0;
  ConvInit linear_init = ConvInit::torch_default;
  ConvInit conv_init = ConvInit::torch_default;
};

class ReducedAttention {
 public:
  ReducedAttention(const Scope& scope, const TransformerSpec& spec);

  Var operator()(const Var& x) const;

 private:
  Var reduce(const Var& x) const;

  int heads_;
  int reduction_;
  Linear query_;
  Linear key_value_;
  Linear output_;
  std::optional<Conv2d> shrink_;
  std::optional<LayerNorm> shrunk_norm_;
};

class FeedForward {
 public:
  FeedForward(const Scope& scope, const TransformerSpec& spec);

  Var operator()(const Var& x) const;

 private:
  Activation activation_;
  Linear widen_;
  std::optional<DepthwiseConv2d> mix_;
  Linear narrow_;
};

class TransformerBlock {
 public:
  TransformerBlock(const Scope& scope, const TransformerSpec& spec);

  /// The last sum is left to the next block's LayerNorm.
  PendingSum operator()(const PendingSum& input) const;

 private:
  LayerNorm attention_norm_;
  ReducedAttention attention_;
  Dropout attention_path_;
  LayerNorm feed_forward_norm_;
  FeedForward feed_forward_;
  Dropout feed_forward_path_;
};

}  // namespace kerf::nn
