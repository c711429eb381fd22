// last.safetensors and best.safetensors. They hold no times, so equal runs give equal bytes.
#pragma once

#include "kerf/eval/tally.h"
#include "kerf/train/run_folder.h"
#include "kerf/train/trainer.h"

namespace kerf {

/// The epoch with the best validation score so far.
struct BestEpoch {
  int epoch = 0;  ///< from 1; 0 before the first has ended
  Score score;
  nn::ArenaValues values;  ///< on the model's device, so that keeping them costs no time
};

/// How far a run has come, apart from the trainer's own state.
struct RunState {
  int64_t step = 0;  ///< the next one
  uint64_t data_digest = 0;
  BestEpoch best;
};

/// Each file is replaced in one step, so the previous one survives any failure.
void save_checkpoint(const RunFolder& folder, const Trainer& trainer, const RunState& state);
/// best.safetensors alone.
void save_best(const RunFolder& folder, const Model& model, const BestEpoch& best);
/// Also restores the trainer, and with it the model.
RunState load_checkpoint(const RunFolder& folder, const Trainer& trainer);

}  // namespace kerf
