// From what the user asked for and what the data holds, to every setting of a run. The rules are in planning/, and
// docs/defaults.md states them.
#pragma once

#include "kerf/data/batches.h"
#include "kerf/data/dataset.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/models/model_spec.h"
#include "kerf/train/options.h"
#include "kerf/train/planning/length.h"
#include "kerf/train/planning/model_profile.h"

namespace kerf {

struct Plan {
  Recipe recipe;  ///< with nothing left to work out: what is still unset is off
  ModelSpec model;
  BatchOptions batches;
  LossOptions loss;
  std::vector<float> prior_logits;
  OptimizerOptions optimizer;
  int steps_per_epoch = 0;

  Recipe asked;  ///< as the user gave it
  ModelProfile network;
  Effort effort;
  int unlabelled_images = 0;

  int64_t steps() const { return optimizer.schedule.steps; }
  /// The time of the whole run over that of one step.
  double length_in_steps() const;
  /// Gives the run another length, so that length_in_steps() is within `budget`.
  void fit_to(double budget);
  /// A few lines for the user.
  std::string description() const;
};

/// It depends on the data, on the kind of device and on a card's memory, but on no clock. It leaves the recipe's `time`
/// to the caller, who can time a step and then call fit_to().
Plan make_plan(const Recipe& asked, const Dataset& data, Compute compute, int unlabelled_images = 0);

/// The same data, with only those validation images that the plan has time for.
Dataset with_planned_validation(Dataset data, const Plan& plan);

}  // namespace kerf
