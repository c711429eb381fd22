#pragma once

#include "kerf/data/unlabeled_images.h"
#include "kerf/train/plan.h"
#include "kerf/train/trainer.h"

namespace kerf {

struct TrainingBatches {
  TrainingBatches(const Plan& plan, const Dataset& data, const std::optional<UnlabeledImages>& images, Device device);

  Batches labelled;
  std::optional<Batches> unlabelled;
};

/// A model, and all that trains it by a plan. A run builds one to time a step, and another to train.
struct Learner {
  /// The batches must outlive it.
  Learner(const Plan& plan, TrainingBatches& batches, Compute compute);

  /// What the recipe's weights have. The rest is random, with the classifier at the classes' frequencies.
  void set_starting_weights(const Plan& plan) const;

  Model model;
  std::unique_ptr<Method> method;
  Trainer trainer;
};

}  // namespace kerf
