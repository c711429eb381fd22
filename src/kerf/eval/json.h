// Results as the JSON objects that --json prints. An undefined score is null.
#pragma once

#include <string>

#include "kerf/eval/compare.h"
#include "kerf/eval/predict.h"
#include "kerf/eval/tune.h"

namespace kerf {

std::string as_json(const ScoreSheet& sheet);
std::string as_json(const Evaluation& evaluation);
std::string as_json(const Tuning& tuning);
std::string as_json(const Predictions& predictions);
std::string as_json(const Comparison& comparison);

}  // namespace kerf
