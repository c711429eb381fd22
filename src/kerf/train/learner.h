#pragma once

#include "kerf/train/plan.h"
#include "kerf/train/supervised.h"
#include "kerf/train/trainer.h"

namespace kerf {

/// A model, and all that trains it by a plan. A run builds one to time a step, and another to train.
struct Learner {
  /// The batches must outlive it.
  Learner(const Plan& plan, Batches& batches, Compute compute);

  /// Random ones, with the classifier at the classes' frequencies, and over them whatever the recipe's weights have.
  void set_starting_weights(const Plan& plan) const;

  Model model;
  Supervised method;
  Trainer trainer;
};

}  // namespace kerf
