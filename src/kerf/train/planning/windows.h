// The rules for what a step sees: the scale, the crop, the batch and the augmentation.
#pragma once

#include "kerf/data/profile.h"
#include "kerf/train/options.h"
#include "kerf/train/planning/model_profile.h"

namespace kerf {

struct StepLimits {
  Device device = Device::cpu;
  /// The most pixels that a device has memory for. It does not bind a CPU, whose steps are small to save time.
  double pixels = 0;
  int parts = 1;  ///< into which ranks and passes cut a batch
};

/// Fills in the recipe's `shrink`, `crop`, `batch`, `flip` and `scale`, where they are unset.
void choose_windows(Recipe& recipe, const DataProfile& data, StepLimits limits);

/// For ModelSpec::window: the crop, if a network that was trained on it would err on larger inputs.
std::optional<Size> window_to_keep(Size crop, const ModelProfile& network);

/// How many windows cover all images; at least one an image.
double count_windows(const Recipe& recipe, const DataProfile& data);

}  // namespace kerf
