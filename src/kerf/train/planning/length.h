// The rules for how long a run is, and how much of it goes to validation.
#pragma once

#include <optional>

namespace kerf {

/// As a recipe has it, so any part may be unset.
struct Length {
  std::optional<int> epochs;
  std::optional<int> steps_per_epoch;  ///< unset, a pass over the training images
  std::optional<int> val_images;       ///< unset, all

  bool operator==(const Length&) const = default;
};

/// What the parts of a run cost, in training steps.
struct Effort {
  int steps_per_pass = 1;
  int val_images = 0;
  double per_val_image = 0;
  double per_epoch = 0;  ///< beside its steps and its validation images

  int steps_per_epoch(const Length& length) const { return length.steps_per_epoch.value_or(steps_per_pass); }
  /// Of all the epochs and the report.
  double of_run(const Length& length) const;
};

/// For a set that so many windows cover, if time is no object.
double steps_to_learn(double windows, bool is_pretrained);
/// That a CPU ends in reasonable time, if each is so many multiply-adds.
double steps_on_a_cpu(double step_work);

/// Completes `asked`, which has no epochs, to about `steps` steps, or to `most_steps` if those are fewer. The numbers
/// are round, so that the folds and seeds of one set get the same.
Length length_for_steps(Length asked, const Effort& effort, double steps, std::optional<double> most_steps);

/// The longest run whose whole effort is within `budget`, but of at least one step. If `asked` fits, that is it.
Length length_for_budget(Length asked, const Effort& effort, double budget);

}  // namespace kerf
