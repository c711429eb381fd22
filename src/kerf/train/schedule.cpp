#include "kerf/train/schedule.h"

#include <cmath>
#include <numbers>

namespace kerf {
namespace {

double anneal(double from, double to, double done) {
  return to + (from - to) * (1 + std::cos(std::numbers::pi * done)) / 2;
}

double one_cycle(double first, double middle, double last, int64_t step, int64_t steps) {
  const auto now = static_cast<double>(step);
  const auto end = static_cast<double>(steps - 1);
  const double turn = 0.3 * static_cast<double>(steps) - 1;
  if (steps == 1) return middle;
  return now <= turn ? anneal(first, middle, now / turn) : anneal(middle, last, (now - turn) / (end - turn));
}

}  // namespace

double Schedule::rate(int64_t step) const {
  step -= step % steps_per_rate;
  if (kind == ScheduleKind::one_cycle) return one_cycle(peak_rate / 25, peak_rate, peak_rate / 25e4, step, steps);
  if (step < warmup_steps) return peak_rate * static_cast<double>(step) / static_cast<double>(warmup_steps);
  const double done = static_cast<double>(step - warmup_steps) / static_cast<double>(steps - warmup_steps);
  if (kind == ScheduleKind::poly) return peak_rate * std::pow(1 - done, 0.9);
  return kind == ScheduleKind::cosine ? anneal(peak_rate, 0, done) : peak_rate;
}

double Schedule::momentum(int64_t step) const {
  return kind == ScheduleKind::one_cycle ? one_cycle(0.95, 0.85, 0.95, step, steps) : 0.9;
}

}  // namespace kerf
