#pragma once

#include <vector>

#include "kerf/nn/dropout.h"
#include "kerf/nn/layers.h"

namespace kerf {

struct U2plHeadSpec {
  int in = 0;
  int out = 0;
  int blocks = 2;
  int kernel = 3;  ///< of the blocks
};

/// The form of all of U2PL's heads: blocks of convolution, BatchNorm, ReLU and dropout, and then a 1x1 convolution.
class U2plHead {
 public:
  static constexpr int kWidth = 256;

  U2plHead(const nn::Scope& scope, const U2plHeadSpec& spec);

  Var operator()(Var x) const;

 private:
  struct Block {
    nn::ConvNorm conv;
    nn::Dropout dropout;
  };

  std::vector<Block> blocks_;
  nn::Conv2d last_;
};

}  // namespace kerf
