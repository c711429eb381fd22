// What a model file remembers of the data that it was trained on, so that it works without its run.
#pragma once

#include <cstdint>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kerf/base/setting_values.h"
#include "kerf/data/dataset.h"

namespace kerf {

struct TrainingData {
  /// `source` is the folder or label file from which `data` was opened.
  static TrainingData of(const Dataset& data, const fs::path& source);

  /// To and from ModelSpec::training_data, which names no place on any disk. `file` is for messages.
  SettingValues to_values() const;
  static TrainingData from_values(const SettingValues& values, const fs::path& file);

  /// The split that training used, if all of its images are among `samples`, under whatever names. Logs the others.
  std::optional<Split> split_among(std::span<const Sample> samples) const;
  /// How many of these samples were trained on.
  int64_t count_learnt(std::span<const Sample> samples, const std::vector<int>& indices) const;

  DataOptions options;
  /// Whether a run-length CSV named its images without their extensions.
  std::optional<bool> has_bare_ids;
  /// The Sample::digest of each image, by the name of its split.
  std::map<std::string, std::vector<uint64_t>> digests;
};

/// Reads the run-length CSV at or in `source` again, for TrainingData::has_bare_ids. Nothing if that fails.
std::optional<bool> find_bare_ids(const fs::path& source, const DataOptions& options);

}  // namespace kerf
