// The one logit that an inspection follows through the network.
#pragma once

#include <optional>

#include "kerf/eval/inspect/window.h"
#include "kerf/kernels/metrics/metrics.h"

namespace kerf {

struct Focus {
  RowColumn in_image;
  RowColumn in_window;
  int class_index = 0;
  double logit = 0;
  double probability = 0;
};

/// A pixel of the image where the model is sure of the class, or else of any but the background. Of those that are
/// about as sure it is the most central. Of an image that would take long to predict, it is the centre.
RowColumn surest_pixel(const Model& model, const Tensor& pixels, std::optional<int> class_index);

/// The labels and the probabilities of f32 [H, W, classes] on the CPU.
Readout read_all(const Tensor& logits, const ModelSpec& spec);

}  // namespace kerf
