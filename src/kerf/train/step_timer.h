#pragma once

#include "kerf/train/trainer.h"

namespace kerf {

struct TimingEffort {
  int rounds = 1;      ///< at least so many; a round is one step on a CPU, and 20 on a GPU
  double seconds = 0;  ///< and for at least so long
};

/// The seconds that a step takes, in the median round after one to warm up. The steps are real, and change the weights.
double time_step(Trainer& trainer, TimingEffort effort);

}  // namespace kerf
