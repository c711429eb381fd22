// From what the user asked for and what the data holds, to every setting of a run. docs/training.md states the rules.
#pragma once

#include "kerf/data/batches.h"
#include "kerf/data/dataset.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/models/model_spec.h"
#include "kerf/train/options.h"

namespace kerf {

struct Plan {
  Recipe recipe;  ///< with nothing left to work out
  ModelSpec model;
  BatchOptions batches;
  LossOptions loss;
  OptimizerOptions optimizer;
  int steps_per_epoch = 0;

  int64_t steps() const { return optimizer.schedule.steps; }
  /// A few lines for the user.
  std::string description() const;
};

Plan make_plan(Recipe recipe, const Dataset& data, Compute compute);

}  // namespace kerf
