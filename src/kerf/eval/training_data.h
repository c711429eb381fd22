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
  static TrainingData of(const Dataset& data);

  /// To and from ModelSpec::training_data, which names no place on any disk. `file` is for messages.
  SettingValues to_values() const;
  static TrainingData from_values(const SettingValues& values, const fs::path& file);

  /// The split that training used, if all of its images are among `samples`, under whatever names. Logs the others.
  std::optional<Split> split_among(std::span<const Sample> samples) const;
  /// How many of these samples were trained on.
  int64_t count_learnt(std::span<const Sample> samples, const std::vector<int>& indices) const;

  DataOptions options;
  /// The Sample::digest of each image, by the name of its split.
  std::map<std::string, std::vector<uint64_t>> digests;
};

}  // namespace kerf
