// Predicts a series of images, so that decoding, the network and whatever is done with the results all overlap.
#pragma once

#include <functional>
#include <optional>

#include "kerf/eval/predictor.h"
#include "kerf/eval/rules.h"

namespace kerf {

/// `load` and `use` are called on other threads, several at a time.
struct PredictionJob {
  int count = 0;
  Wanted wanted;
  std::optional<Rules> rules;  ///< applied to the labels before they are used
  /// Gives [H, W, C] on the CPU, or an absent tensor for an image that is to be passed over.
  std::function<Tensor(int index)> load;
  std::function<void(int index, const Tensor& image, const Readout& readout)> use;
};

/// Neighbours of one size go through the network together. The batches depend on the images alone, never on timing.
void predict_each(const Predictor& predictor, const PredictionJob& job);

}  // namespace kerf
