#pragma once

#include <functional>

#include "kerf/train/checkpoint.h"
#include "kerf/train/summary.h"

namespace kerf {

struct LoopOptions {
  int steps_per_epoch = 0;
  int batch = 0;
  /// Scores the trainer's result as it stands. Where it gives no score, the latest epoch is the best.
  std::function<Scores()> validate;
  Metric select = Metric::miou;
  std::string command = "train";  ///< the one that resumes the run
};

/// The one training loop. It runs from `state` to the end of the trainer's schedule, validates after each epoch, and
/// keeps the folder's checkpoints and records. Ctrl-C and SIGTERM save, and then throw an Error that says how to go on.
TrainSummary run_epochs(const RunFolder& folder, Trainer& trainer, const LoopOptions& options, RunState state);

}  // namespace kerf
