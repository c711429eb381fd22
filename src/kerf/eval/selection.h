// The labelled images that a model is scored on: read as its own were, and split as they were.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/stored_run.h"
#include "kerf/eval/tally.h"

namespace kerf {

struct DataRequest {
  fs::path path;          ///< if empty, the data that the run was trained on
  GivenSettings options;  ///< of DataOptions; they replace the run's
  std::string split;      ///< if empty, the validation images; or all of other data that has no split

  void declare(Settings& settings);
  DataOptions applied_to(DataOptions stored) const;
};

/// An Error unless the data has the model's `classes`.
Dataset open_data(const StoredRun& run, const ClassList& classes, const DataRequest& request);
void require_classes(const Dataset& data, const StoredRun& run, const ClassList& classes);

struct Selection {
  std::string split;  ///< "train", "val", "test" or "all"
  std::vector<int> indices;
};

/// A split as the first run drew it. From a held-out one, images that another of the runs trained on are left out.
/// Logs what it chose.
Selection select_images(const Dataset& data, const std::vector<StoredRun>& runs, const DataRequest& request);

}  // namespace kerf
