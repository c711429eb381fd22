// Results as tables, which the terminal and the report both show.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/entropy.h"
#include "kerf/eval/rule_search.h"
#include "kerf/eval/score_sheet.h"
#include "kerf/eval/table.h"

namespace kerf {

Table class_table(const Scores& scores);
Table metric_table(const Scores& scores);
/// The steel score and its parts, beside those of predicting nothing.
Table steel_table(const Scores& scores);
Table subset_table(const ScoreSheet& sheet);
Table quartile_table(const std::vector<EntropyQuartile>& quartiles);
Table rule_table(const Rules& rules, const ClassList& classes);
/// What tuning gained, in sample and cross-validated.
Table gain_table(const TunedRules& tuned, Metric metric);

/// Those of the first four that apply, for a terminal.
std::string as_text(const ScoreSheet& sheet);

/// A CSV with a row for each image. It replaces only an earlier one of its kind.
void save_image_scores(const fs::path& file, const ScoreSheet& sheet);
/// The refusal alone, for before the work.
void check_scores_file(const fs::path& file);

}  // namespace kerf
