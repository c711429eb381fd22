#include "kerf/train/planning/length.h"

#include <algorithm>
#include <cmath>

namespace kerf {
namespace {

constexpr double kStepsPerRootWindow = 200;
constexpr double kStepsFromScratch = 1.5;
constexpr double kCpuMultiplyAdds = 6e13;
constexpr int kFewestStepsPerEpoch = 10;
constexpr double kValidationsInReport = 2;
// As shares of the training steps.
constexpr double kOneValidation = 0.1;
constexpr double kAllValidations = 0.2;

int whole_count(double count) { return static_cast<int>(std::clamp(count, 1.0, 1e9)); }

int two_digits(double count) {
  const double unit = std::pow(10, std::max(std::floor(std::log10(count)) - 1, 0.0));
  return whole_count(std::round(count / unit) * unit);
}

double validation_effort(const Length& length, const Effort& effort) {
  return std::min(length.val_images.value_or(effort.val_images), effort.val_images) * effort.per_val_image;
}

double between_epochs(const Length& length, const Effort& effort) {
  return validation_effort(length, effort) + effort.per_epoch;
}

void limit_validation(Length& length, const Effort& effort, double steps) {
  const int affordable = whole_count(kOneValidation * steps / effort.per_val_image);
  if (!length.val_images && affordable < effort.val_images) length.val_images = affordable;
}

int choose_epochs(const Length& length, const Effort& effort, double steps) {
  for (const int epochs : {20, 10, 5, 2}) {
    const bool is_cheap = epochs * validation_effort(length, effort) <= kAllValidations * steps;
    if (is_cheap && steps >= epochs * kFewestStepsPerEpoch) return epochs;
  }
  return 1;
}

}  // namespace

double Effort::of_run(const Length& length) const {
  return *length.epochs * (steps_per_epoch(length) + between_epochs(length, *this)) +
         kValidationsInReport * validation_effort(length, *this);
}

// With the root, a small set gets fewer steps than a large one, but more passes.
double steps_to_learn(double windows, bool is_pretrained) {
  return kStepsPerRootWindow * std::sqrt(windows) * (is_pretrained ? 1 : kStepsFromScratch);
}

double steps_on_a_cpu(double step_work) { return kCpuMultiplyAdds / step_work; }

Length length_for_steps(Length asked, const Effort& effort, double steps, std::optional<double> most_steps) {
  if (most_steps) {
    limit_validation(asked, effort, *most_steps);
    steps = std::min(steps, *most_steps);
  }
  asked.epochs =
      asked.steps_per_epoch ? two_digits(steps / *asked.steps_per_epoch) : choose_epochs(asked, effort, steps);
  if (!asked.steps_per_epoch) asked.steps_per_epoch = two_digits(steps / *asked.epochs);
  return asked;
}

Length length_for_budget(Length asked, const Effort& effort, double budget) {
  if (asked.epochs && effort.of_run(asked) <= budget) return asked;
  const double fewest_steps = budget / (1 + kAllValidations + kValidationsInReport * kOneValidation);
  limit_validation(asked, effort, fewest_steps);
  const double for_epochs = budget - kValidationsInReport * validation_effort(asked, effort);
  const double pause = between_epochs(asked, effort);
  // An epoch's length stands if it was asked for, unless not even one fits.
  if (asked.steps_per_epoch && *asked.steps_per_epoch + pause <= for_epochs) {
    asked.epochs = whole_count(for_epochs / (*asked.steps_per_epoch + pause));
  } else {
    asked.epochs = asked.steps_per_epoch ? 1 : choose_epochs(asked, effort, fewest_steps);
    asked.steps_per_epoch = whole_count(for_epochs / *asked.epochs - pause);
  }
  return asked;
}

}  // namespace kerf
