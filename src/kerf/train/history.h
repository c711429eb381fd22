#pragma once

#include <string>
#include <vector>

#include "kerf/eval/scores.h"
#include "kerf/eval/tensorboard.h"
#include "kerf/train/run_folder.h"

namespace kerf {

struct EpochResult {
  int epoch = 0;  ///< from 1
  double train_loss = 0;
  Scores validation;
  double rate = 0;  ///< of its last step
  double seconds = 0;
  double images_per_s = 0;  ///< in its steps, without validation
};

/// A run's record of its epochs: metrics.csv and the TensorBoard events.
class History {
 public:
  /// Keeps what the folder has on the first `epochs_done` epochs. Later ones were lost with their weights.
  History(const RunFolder& folder, Metric selected, int epochs_done);

  void add(const EpochResult& result);
  /// The median over the epochs.
  double images_per_s() const;

 private:
  fs::path file_;
  std::vector<Metric> metrics_;
  std::vector<std::string> lines_;
  EventWriter events_;
};

}  // namespace kerf
