#pragma once

#include <map>
#include <span>
#include <string>

#include "kerf/eval/scores.h"
#include "kerf/models/compute.h"

namespace kerf {

/// How a run ended.
struct TrainSummary {
  fs::path run;
  Metric metric = Metric::miou;
  int best_epoch = 0;
  Score best_score;
  int64_t steps = 0;
  double images_per_s = 0;
  Compute compute;
  Score last_loss;  ///< the last epoch's training loss, unless the run had ended before
  /// For a run that has no validation score: what was done, in words and in figures.
  std::string outcome;
  std::map<std::string, double> figures;

  std::string text() const;
  /// As summary.json holds it.
  std::string json() const;
};

/// One object, with the summaries under "runs".
std::string as_json(std::span<const TrainSummary> summaries);

}  // namespace kerf
