// What a model costs and how it is built, read from its operations. It uses no clock, so a plan may depend on it.
#pragma once

#include "kerf/models/model_spec.h"

namespace kerf {

/// The backward pass costs two.
constexpr double kForwardPassesPerStep = 3;

struct ModelProfile {
  double parameters = 0;
  double multiply_adds = 0;  ///< for each pixel, in the convolutions of a forward pass
  double activations = 0;    ///< the values that a forward pass writes for each pixel
  /// The steps over which the slowest BatchNorm averages its statistics; 0 without one.
  double statistics_lag = 0;
  bool has_attention = false;
  bool has_global_pooling = false;
  /// The name of the last convolution's bias, if that has a value for each class.
  std::optional<std::string> classifier_bias;

  /// In multiply-adds, with all else counted as so many of them.
  double step_work(double pixels) const;
  double inference_work(double pixels) const;
  /// The most pixels that a training step can have in this much memory.
  double pixels_within(double bytes, DType dtype) const;
};

/// It traces the model on one small image, on the CPU.
ModelProfile profile_of(const ModelSpec& spec);

}  // namespace kerf
