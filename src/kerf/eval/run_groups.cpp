#include "kerf/eval/run_groups.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/run_files.h"
#include "kerf/base/text.h"
#include "kerf/data/listing.h"

namespace kerf {
namespace {

using Config = std::map<std::string, std::string>;

/// Runs that differ only in these repeat one experiment.
constexpr std::array kRepeatSettings{"seed", "split-seed", "fold", "repeat", "device"};

/// kerf writes a setting a line. Those in a table get its name before theirs.
Config settings_that_count(const std::string& text, std::vector<std::string> ignored) {
  ignored.insert(ignored.end(), kRepeatSettings.begin(), kRepeatSettings.end());
  Config config;
  std::string table;
  for (const std::string& line : split(text, '\n')) {
    if (line.starts_with('[')) table = line.substr(1, line.size() - 2) + '.';
    const size_t equals = line.find('=');
    if (equals == std::string::npos || line.starts_with('#')) continue;
    const std::string name(trim(line.substr(0, equals)));
    const bool is_described_above = !table.empty() && name == "source";
    if (is_described_above || std::ranges::count(ignored, name) + std::ranges::count(ignored, table + name) > 0)
      continue;
    std::string value(trim(line.substr(equals + 1)));
    std::erase(value, '"');
    config.emplace(table + name, value);
  }
  return config;
}

std::vector<fs::path> runs_at(const fs::path& path) {
  require(fs::exists(path), "{} does not exist", path);
  if (!fs::is_directory(path) || fs::exists(path / run_files::kBest)) return {path};
  std::vector<fs::path> runs;
  for (const fs::path& file : list_files(path)) {
    if (file.filename() == run_files::kConfig && file.has_parent_path()) runs.push_back(path / file.parent_path());
  }
  require(!runs.empty(), "{} is not a run, and holds none", path);
  return runs;
}

}  // namespace

std::vector<StoredRun> find_runs(const std::vector<fs::path>& paths) {
  std::vector<StoredRun> runs;
  std::set<fs::path> seen;
  for (const fs::path& path : paths) {
    for (const fs::path& found : runs_at(path)) {
      const StoredRun run(found);
      require(run.is_run, "{} lies outside its run, so its settings are unknown; give the run's folder", found);
      if (seen.insert(fs::canonical(run.model_file)).second) runs.push_back(run);
    }
  }
  require<UsageError>(!runs.empty(), "expected runs to compare");
  return runs;
}

void require_known_settings(const std::vector<std::string>& ignored, const std::vector<std::string>& configs) {
  std::set<std::string> names(kRepeatSettings.begin(), kRepeatSettings.end());
  for (const std::string& text : configs) {
    for (const auto& [name, value] : settings_that_count(text, {})) {
      names.insert({name, name.substr(name.find('.') + 1)});  // with and without its table
    }
  }
  for (const std::string& name : ignored) {
    require<UsageError>(names.contains(name), "--ignore: no run has a setting '{}'; {}", name,
                        suggest(name, std::vector(names.begin(), names.end())));
  }
}

Grouping group_by_settings(const std::vector<std::string>& configs, const std::vector<std::string>& ignored) {
  Grouping grouping;
  std::vector<Config> distinct;
  for (const std::string& text : configs) {
    const Config config = settings_that_count(text, ignored);
    grouping.group_of.push_back(std::ranges::find(distinct, config) - distinct.begin());
    if (grouping.group_of.back() == std::ssize(distinct)) distinct.push_back(config);
  }

  for (const Config& config : distinct) {
    std::vector<std::string> words;
    for (const auto& setting : config) {
      const auto shares_it = [&](const Config& other) { return std::ranges::count(other, setting) > 0; };
      if (!std::ranges::all_of(distinct, shares_it)) words.push_back(setting.first + '=' + setting.second);
    }
    grouping.names.push_back(words.empty() ? "the common settings" : fmt::to_string(fmt::join(words, " ")));
  }
  return grouping;
}

}  // namespace kerf
