#pragma once

#include "kerf/train/adapt/recipe.h"
#include "kerf/train/run_folder.h"
#include "kerf/train/summary.h"

namespace kerf {

struct AdaptOptions {
  AdaptRecipe recipe;
  RunOptions run;

  void declare(Settings& settings);
};

/// Fits a trained model to images that have no labels, and leaves it as a new run: all that `kerf adapt` does.
TrainSummary adapt(const AdaptOptions& options);

}  // namespace kerf
