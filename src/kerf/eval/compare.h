// `kerf compare`: whether one setting really beats another, given how much runs differ by chance.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/eval/evaluate.h"
#include "kerf/eval/tukey.h"

namespace kerf {

struct CompareOptions {
  TrialOptions trial;  ///< a folder of runs stands for all of them
  Breakdown breakdown;
  std::optional<Metric> metric;
  std::vector<std::string> ignored;  ///< settings that do not tell groups apart

  void declare(Settings& settings);
};

struct ScoredRun {
  fs::path name;
  std::string config;  ///< the text of its config.toml
  ScoreSheet sheet;
};

/// Runs whose settings are the same, but for the seed and the split.
struct RunGroup {
  std::string name;  ///< the settings in which it differs from the others
  std::vector<fs::path> runs;
};

struct Spread {
  Score mean;
  Score deviation;  ///< of a sample; it takes two runs
};

/// One figure, over all groups.
struct Contrast {
  std::string name;
  std::vector<Spread> groups;
  std::optional<TukeyTest> test;
};

struct Comparison {
  Metric metric = Metric::miou;
  int image_sets = 1;  ///< more than one with several folds or splits
  std::vector<RunGroup> groups;
  Contrast overall;
  std::vector<Contrast> classes;  ///< of per-image IoU, centred on each image
  std::vector<Contrast> subsets;  ///< of the metric
};

/// An Error unless every group was scored on the same sets of images, each in the same proportion.
Comparison compare(const std::vector<ScoredRun>& runs, Metric metric, const std::vector<std::string>& ignored = {});
/// Scores each run by itself, without tuned rules, and compares them.
Comparison compare(const CompareOptions& options);

}  // namespace kerf
