// Which runs are repeats of one experiment.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/stored_run.h"

namespace kerf {

/// Each of `paths` is a run, or a folder with runs anywhere below it. A run that is named twice counts once.
std::vector<StoredRun> find_runs(const std::vector<fs::path>& paths);

/// A UsageError for a name that none of the runs' `configs` has, which would leave apart what was meant as one group.
void require_known_settings(const std::vector<std::string>& ignored, const std::vector<std::string>& configs);

struct Grouping {
  std::vector<std::string> names;  ///< such as "encoder=resnet18 lr=0.001": the settings that tell the groups apart
  std::vector<int> group_of;
};

/// From the text of each run's config.toml. The seed, the choice of split and the device do not count, nor do the
/// `ignored` settings.
Grouping group_by_settings(const std::vector<std::string>& configs, const std::vector<std::string>& ignored);

}  // namespace kerf
