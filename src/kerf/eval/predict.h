// `kerf predict`: masks for images that have none.
#pragma once

#include <optional>
#include <vector>

#include "kerf/eval/foreign_model.h"

namespace kerf {

/// What is written for each image beside its mask.
struct Extras {
  bool overlay = false;
  bool entropy = false;
  bool probabilities = false;
};

struct PredictOptions {
  std::vector<fs::path> runs;
  fs::path images;  ///< a folder, a glob or a file
  fs::path out;     ///< the folder for masks; may be empty if there is a submission
  fs::path submission;
  /// Whether the submission names images without their extensions. By default, as the training CSV does.
  std::optional<bool> bare_ids;
  Extras extras;
  fs::path rules;
  bool overwrite = false;
  ViewOptions views;
  ComputeOptions compute;
  ForeignModel foreign;
  ClassList foreign_classes;

  void declare(Settings& settings);
};

struct Predictions {
  int images = 0;
  fs::path rules_file;  ///< empty if none were applied
  double seconds = 0;
};

/// Stops before any work if it would replace an input, two results would share a file, or, unless it may overwrite, a
/// file exists. Unreadable images do not stop the rest: they are named at the end, in an Error.
Predictions predict(const PredictOptions& options);

}  // namespace kerf
