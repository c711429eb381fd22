// The parts of report.html. One that has nothing to show is empty.
#pragma once

#include "kerf/eval/evaluate.h"
#include "kerf/eval/page/html.h"

namespace kerf {

Html headline(const Trial& trial, const Evaluation& evaluation);
/// From the run's metrics.csv and summary.json.
Html curves_section(const fs::path& run);
Html scores_section(const ScoreSheet& sheet);
Html confusion_section(const Tally& tally);
/// Predicts the best and the worst images once more, to draw them.
Html examples_section(const Trial& trial, const Tally& tally);
Html entropy_section(const Evaluation& evaluation);
Html sweep_section(const Trial& trial, const Evaluation& evaluation);

}  // namespace kerf
