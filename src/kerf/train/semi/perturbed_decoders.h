#pragma once

#include <vector>

#include "kerf/kernels/launch/draws.h"
#include "kerf/models/decoders/shuffle_decoder.h"

namespace kerf {

/// CCT's 30 auxiliary decoders. Each sees the features disturbed in one of seven ways, with random draws of its own.
class PerturbedDecoders {
 public:
  PerturbedDecoders(const nn::Scope& scope, Tap features, int classes);

  /// The mean of their squared distances from the main prediction, which is a constant here.
  Var disagreement(const Logits& main) const;

 private:
  enum class Perturbation {
    adversarial,
    dropout,
    cut_out,
    context_masking,
    object_masking,
    feature_drop,
    feature_noise
  };

  struct Auxiliary {
    ShuffleDecoder decoder;
    Perturbation perturbation;
    int number;  ///< among those of its kind
    Random stream;
  };

  /// What the main prediction says of where the objects are.
  struct Guide {
    Tensor labels;
    Tensor cut_outs;
  };

  Var perturb(const Var& features, const Auxiliary& auxiliary, const Guide& guide) const;
  Tensor adversarial_direction(const Tensor& features, const ShuffleDecoder& decoder, Draws draws) const;

  const nn::Mode* mode_;
  int classes_;
  std::vector<Auxiliary> auxiliaries_;
};

}  // namespace kerf
