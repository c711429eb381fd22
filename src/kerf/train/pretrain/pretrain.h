#pragma once

#include "kerf/train/pretrain/recipe.h"
#include "kerf/train/run_folder.h"
#include "kerf/train/summary.h"

namespace kerf {

struct PretrainOptions {
  PretrainRecipe recipe;
  RunOptions run;
  fs::path probe;  ///< optional: see train/pretrain/probe.h. It has no bearing on training.

  void declare(Settings& settings);
};

/// Trains an encoder on images alone, and leaves a run that `train` can start from: all that `kerf pretrain` does.
TrainSummary pretrain(const PretrainOptions& options);

}  // namespace kerf
