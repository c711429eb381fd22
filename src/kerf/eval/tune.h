// `kerf tune`: the rules that score best on held-out images.
#pragma once

#include <optional>

#include "kerf/eval/evaluate.h"
#include "kerf/eval/rule_search.h"

namespace kerf {

struct TuneOptions {
  TrialOptions trial;
  std::optional<Metric> metric;  ///< by default the steel score with several labels a pixel, and else mIoU
  std::vector<double> thresholds;
  std::vector<uint64_t> min_components;
  std::vector<uint64_t> min_totals;
  fs::path out;  ///< by default where eval and predict find it

  void declare(Settings& settings);
};

struct Tuning {
  ClassList classes;
  Metric metric = Metric::miou;
  std::string split;
  int64_t images = 0;
  TunedRules result;
  fs::path file;  ///< empty if the rules were not stored, since cross-validation found that they do harm
};

Tuning tune(const TuneOptions& options);

}  // namespace kerf
