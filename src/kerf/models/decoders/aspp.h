// Atrous spatial pyramid pooling, which both DeepLabs use: one map, seen through filters of several reaches at once.
#pragma once

#include <array>
#include <optional>
#include <vector>

#include "kerf/nn/convolutions.h"
#include "kerf/nn/dropout.h"

namespace kerf {

/// A 3x3 convolution, BatchNorm and ReLU. The separable form is a depthwise filter and then a 1x1 convolution.
class AtrousConv {
 public:
  AtrousConv(const nn::Scope& conv_scope, const nn::Scope& norm_scope, const nn::ConvSpec& spec, bool is_separable);

  Var operator()(const Var& x) const { return conv_(depthwise_ ? (*depthwise_)(x) : x); }

 private:
  std::optional<nn::DepthwiseConv2d> depthwise_;
  nn::ConvNorm conv_;
};

struct AsppSpec {
  int in = 0;
  bool is_separable = false;
  nn::ConvInit init = nn::ConvInit::torch_default;
};

class Aspp {
 public:
  static constexpr int kWidth = 256;
  static constexpr std::array kRates{12, 24, 36};
  static constexpr int kBranches = kRates.size() + 2;

  Aspp(const nn::Scope& scope, const AsppSpec& spec);

  Var operator()(const Var& x) const;

 private:
  nn::ConvNorm pointwise_;
  std::vector<AtrousConv> atrous_;
  nn::ConvNorm whole_image_;
  nn::ConvNorm project_;
  nn::Dropout dropout_;
};

}  // namespace kerf
