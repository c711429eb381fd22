#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "kerf/data/options.h"
#include "kerf/data/sample.h"

namespace kerf {

/// Which samples serve which purpose, as ascending indices. `val` is empty after --train-on-all, or with one image.
struct Split {
  std::vector<int> train;
  std::vector<int> val;
  std::vector<int> test;
  std::string origin;  ///< how it came about, in words

  /// "train", "val", "test" or "all", or another usual spelling such as "validation". It may be empty.
  std::vector<int> named(std::string_view name) const;
};

/// A UsageError for options that contradict each other or are misspelt.
void check_split_options(const SplitOptions& options);

/// Keeps the split that the data gives, and draws what it lacks: seeded, stratified on the combinations of labels, and
/// with each group, and each set of identical images, on one side.
Split make_split(std::span<const Sample> samples, const SplitOptions& options, uint64_t seed);

/// Each sample's folder if `rule` is "folder", or else what that regular expression matches in its name. Messages say
/// that the rule came from `option`.
std::vector<std::string> group_names(std::span<const Sample> samples, const std::string& rule, std::string_view option);

/// A run's split.csv, with a row for each sample's name.
void save_split(const fs::path& file, const Split& split, std::span<const Sample> samples);
/// Nothing if the file names none of the samples, which are then other data. If it names some of them, those that are
/// gone are an error, and new ones are left out with a warning.
std::optional<Split> load_split(const fs::path& file, std::span<const Sample> samples);

/// "train", "val" or "test" for a word that means one of them, such as "Validation" or "train2017"; or else "".
std::string split_meant_by(std::string_view word);

}  // namespace kerf
