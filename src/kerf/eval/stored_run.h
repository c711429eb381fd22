// What a run's folder says about its data, and the choice of images to score it on.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/eval/tally.h"

namespace kerf {

struct StoredRun {
  StoredRun() = default;
  /// From a run's folder or a model file, which may lie in one.
  explicit StoredRun(const fs::path& run_or_file);

  fs::path name;  ///< as given
  fs::path model_file;
  fs::path folder;      ///< that holds the model file
  bool is_run = false;  ///< whether the folder holds a run. If not, what follows is unknown.
  fs::path data;
  DataOptions data_options;
  uint64_t seed = 0;
};

struct DataRequest {
  fs::path path;        ///< if empty, the data that the run was trained on
  DataOptions options;  ///< those that are set replace the run's
  std::string split;    ///< if empty, the validation images; or all of other data that has no split

  void declare(Settings& settings);
};

/// Reads labelled images as the run read its own. An Error unless they have the model's `classes`.
Dataset open_data(const StoredRun& run, const ClassList& classes, const DataRequest& request);
void require_classes(const Dataset& data, const StoredRun& run, const ClassList& classes);

struct Selection {
  std::string split;  ///< "train", "val", "test" or "all"
  std::vector<int> indices;
};

/// A split as the first run drew it. From a held-out one, images that another of the runs trained on are left out.
/// Logs what it chose.
Selection select_images(const Dataset& data, const std::vector<StoredRun>& runs, const std::string& split);

}  // namespace kerf
