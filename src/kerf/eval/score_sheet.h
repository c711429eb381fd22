// Predicted masks against their truth, broken down as the user asks.
#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/eval/scores.h"

namespace kerf {

struct Breakdown {
  std::vector<std::string> merge;  ///< each FROM:TO, where TO may be a new name
  std::vector<std::string> only;   ///< classes, after merging
  std::string by;                  ///< "folder", or a regular expression on the image's name

  void declare(Settings& settings);
  bool changes_classes() const { return !merge.empty() || !only.empty(); }
};

struct ScoreSheet {
  Tally tally;
  Scores scores;
  std::vector<std::string> image_subsets;  ///< of each image, if there are subsets
  std::map<std::string, Scores> subsets;
};

class Scorer {
 public:
  /// For these images of `truth`. A mistake in the breakdown shows here, before any work is done.
  Scorer(const Dataset& truth, const std::vector<int>& indices, const Breakdown& breakdown);

  /// The labels of the image at `place` among the indices. Several threads may call it.
  void add(int place, const Tensor& predicted, const Tensor& truth);
  ScoreSheet sheet() const;

 private:
  Tensor merged(const Tensor& labels) const;

  std::vector<int> targets_;  ///< the class that each becomes; empty without merging
  std::vector<int> chosen_;
  std::vector<std::string> image_subsets_;
  Tally tally_;
  std::mutex mutex_;
};

struct SavedMasks {
  fs::path predicted;  ///< a folder of masks, or a run-length CSV
  fs::path truth;      ///< likewise, or a data set
  std::optional<Size> size;
  DataOptions options;
};

/// What `kerf score` does.
ScoreSheet score_saved_masks(const SavedMasks& masks, const Breakdown& breakdown);

}  // namespace kerf
