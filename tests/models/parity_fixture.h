// What a model's original library computed in fp64, as tests/fixtures/make_model_fixtures.py wrote it down. Each line
// of a file is a keyword and its fields, in the order of the members here.
#pragma once

#include <map>
#include <string>
#include <vector>

#include "kerf/models/model_spec.h"

#include "support/support.h"

namespace kerf {

struct ParityFixture {
  struct Result {
    double scale = 0;           ///< of a gradient: what its error is relative to
    double autocast_error = 0;  ///< the distance from fp64 of PyTorch's result under bf16 autocast
    Doubles sketch;
  };

  ModelSpec spec;
  int batch = 0;
  Size size;
  uint64_t seed = 0;
  /// By name and channel, the biases that differ a little from their seeded values, so that no ReLU's input is within
  /// rounding of 0.
  std::map<std::string, std::map<int, float>> nudges;
  // One training step. A fixture for inference alone lacks these three.
  Result training_logits;
  std::map<std::string, std::string> shapes;  ///< such as "64x3x7x7", of every tensor that the forward pass uses
  std::map<std::string, Result> gradients;
  /// A sketch, from after the training step and so under the running statistics that it left.
  Doubles inference_logits;

  static ParityFixture read(const std::string& name);
  /// Of all fixtures.
  static std::vector<std::string> names();
};

}  // namespace kerf
