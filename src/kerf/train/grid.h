// Several runs from one command: over seeds, folds, rates or any other settings.
#pragma once

#include <string>
#include <vector>

#include "kerf/train/options.h"

namespace kerf {

/// A run for each combination, in a subfolder of `base.out` such as "lr=0.001_seed=2". `grid` reads like
/// {"lr=0.001", "0.0003", "seed=1", "2"}: a word with '=' starts a setting, and the words after it are more values.
std::vector<TrainOptions> expand_grid(const TrainOptions& base, const std::vector<std::string>& grid);

}  // namespace kerf
