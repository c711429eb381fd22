// The only part of planning that reads a clock.
#pragma once

#include "kerf/base/log.h"
#include "kerf/train/learner.h"

namespace kerf {

/// Times a few steps, and gives the seconds that the run will take from here. If the user gave a time, it first fits
/// the plan's length to what is left of that. All ranks get the same plan.
double rehearse(Plan& plan, TrainingBatches& batches, Compute compute, const Stopwatch& since_start);

}  // namespace kerf
