#pragma once

#include <vector>

#include "kerf/models/network.h"

namespace kerf {

/// CCT's decoder, so small that training can afford 31 of them: a 1x1 convolution to the classes, and then for each
/// doubling of the map another, a ReLU and a pixel shuffle. So its logits are never negative.
class ShuffleDecoder {
 public:
  ShuffleDecoder(const nn::Scope& scope, Tap features, int classes);

  /// The logits, cut to `size`. Features that fall short of it, where an encoder rounds down, leave zeros at the edge.
  Var operator()(const Var& features, MapSize size) const;

  struct Probe {
    Var logits;
    Tensor slope;  ///< their derivative along the direction
  };
  /// The same with the weights held constant, and how the logits change as the features move along `direction`.
  Probe probe(const Var& features, const Tensor& direction) const;

 private:
  struct Doubling {
    const nn::Parameter* weight;
    const nn::Parameter* bias;
  };

  const nn::Parameter* classify_;
  std::vector<Doubling> doublings_;
};

}  // namespace kerf
