#include "kerf/eval/training_data.h"

#include <algorithm>
#include <array>
#include <set>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/findings.h"

namespace kerf {
namespace {

const std::array<std::string, 3> kSplitNames{"train", "val", "test"};

Settings settings_of(TrainingData& data) {
  Settings settings;
  data.options.declare(settings);
  for (const std::string& name : kSplitNames) settings.add(name + "-digests", data.digests[name], "", "");
  return settings;
}

}  // namespace

TrainingData TrainingData::of(const Dataset& data) {
  TrainingData record{.options = data.resolved()};
  for (const std::string& name : kSplitNames) {
    for (const int index : data.split().named(name)) record.digests[name].push_back(data.samples()[index].digest);
  }
  return record;
}

SettingValues TrainingData::to_values() const {
  TrainingData portable = *this;
  portable.options = options.for_other_data();
  TrainingData defaults;
  return changed_values(settings_of(portable), settings_of(defaults));
}

TrainingData TrainingData::from_values(const SettingValues& values, const fs::path& file) {
  TrainingData record;
  try {
    set_values(settings_of(record), values);
  } catch (const Error& error) {
    fail("{} is damaged: its description of the training data has a fault: {}", file, error.what());
  }
  std::erase_if(record.digests, [](const auto& split) { return split.second.empty(); });
  return record;
}

std::optional<Split> TrainingData::split_among(std::span<const Sample> samples) const {
  if (digests.empty()) return std::nullopt;
  std::multimap<uint64_t, std::string> missing;
  for (const auto& [name, of_split] : digests) {
    for (const uint64_t digest : of_split) missing.emplace(digest, name);
  }

  Split split{.origin = "as in training"};
  std::vector<std::string> added;
  for (int index = 0; index < std::ssize(samples); ++index) {
    const Sample& sample = samples[index];
    const auto [first, last] = missing.equal_range(sample.digest);
    if (first == last) {
      added.push_back(sample.name);
      continue;
    }
    // Copies of one image may lie in two splits.
    auto match = std::find_if(first, last, [&](const auto& entry) { return entry.second == sample.given_split; });
    if (match == last) match = first;
    (match->second == "train" ? split.train : match->second == "val" ? split.val : split.test).push_back(index);
    missing.erase(match);
  }
  if (!missing.empty()) return std::nullopt;
  if (!added.empty()) {
    warn("left out {} that the training data did not have: {}", count_of(std::ssize(added), "image"), list_some(added));
  }
  return split;
}

int64_t TrainingData::count_learnt(std::span<const Sample> samples, const std::vector<int>& indices) const {
  if (!digests.contains("train")) return 0;
  const std::set learnt(digests.at("train").begin(), digests.at("train").end());
  return std::ranges::count_if(indices, [&](int index) { return learnt.contains(samples[index].digest); });
}

}  // namespace kerf
