// What a model file, and the run's folder around it, say about its data.
#pragma once

#include "kerf/eval/training_data.h"
#include "kerf/models/model_spec.h"

namespace kerf {

struct StoredRun {
  StoredRun() = default;
  /// From a run's folder or a model file, which may lie in one.
  explicit StoredRun(const fs::path& run_or_file);
  /// The same, for a model that has been loaded already.
  StoredRun(const fs::path& run_or_file, const ModelSpec& spec);

  /// The file with the settings of its training: for an adapted run, those of the run that it came from.
  fs::path training_config() const;
  /// All that made a run, in TOML: those settings, and a table for each time that it was adapted.
  std::string settings_text() const;
  /// The run or model file that this one was adapted from, or else nothing. One that has left its place gets a warning.
  fs::path find_source() const;

  fs::path name;  ///< as given
  fs::path model_file;
  fs::path folder;          ///< that holds the model file
  TrainingData trained_on;  ///< as the model file has it, and then as config.toml does
  bool is_run = false;      ///< whether the folder holds a run. If not, what follows is unknown.
  fs::path data;
  uint64_t seed = 0;
};

}  // namespace kerf
