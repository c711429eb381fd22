#include "kerf/train/rehearsal.h"

#include "kerf/tensor/ranks.h"
#include "kerf/train/step_timer.h"

namespace kerf {
namespace {

// On a model of its own, which leaves the run no mark, but its memory in the pool. All ranks get the first one's time.
double seconds_per_step(Plan plan, TrainingBatches& batches, Compute compute) {
  plan.optimizer.schedule = {.kind = ScheduleKind::constant, .peak_rate = 0};
  plan.recipe.semi.supervised_epochs = 0;  // whose steps are shorter than the rest
  Learner rehearsal(plan, batches, compute);
  const double seconds = time_step(rehearsal.trainer, {.rounds = plan.asked.time ? 3 : 1});
  return ranks::gather_values(seconds).front();
}

void fit_to_time(Plan& plan, double step_seconds, const Stopwatch& since_start) {
  constexpr double kShareLeftBySaving = 0.95;
  const double allowed = plan.asked.time->seconds;
  const double left = kShareLeftBySaving * allowed - ranks::gather_values(since_start.seconds()).front();
  const int64_t steps_before = plan.steps();
  plan.fit_to(left / step_seconds);
  if (plan.length_in_steps() * step_seconds > left) {
    warn("--time {} is too short here, and the run will take longer", format_duration(allowed));
  } else if (plan.asked.epochs && plan.steps() < steps_before) {
    warn("{} epochs do not fit in --time {}, so the run is shorter", *plan.asked.epochs, format_duration(allowed));
  }
}

}  // namespace

double rehearse(Plan& plan, TrainingBatches& batches, Compute compute, const Stopwatch& since_start) {
  const double step_seconds = seconds_per_step(plan, batches, compute);
  if (plan.asked.time) fit_to_time(plan, step_seconds, since_start);
  return plan.length_in_steps() * step_seconds;
}

}  // namespace kerf
