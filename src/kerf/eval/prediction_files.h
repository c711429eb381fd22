// The files that a prediction is saved as.
#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerf/eval/predict.h"

namespace kerf {

struct OutputKind {
  std::string suffix;  ///< takes the place of the image's extension
  std::function<std::string(const Tensor& image, const Readout& readout)> encode;
};

/// The mask, or one for each label; and the extras.
std::vector<OutputKind> output_kinds(const ClassList& classes, Extras extras);

/// A run-length CSV with a row for each image and class, spelled as the training labels were.
class Submission {
 public:
  Submission(ClassList classes, const StoredRun& run, std::optional<bool> bare_ids);

  std::string header() const;
  std::string id_of(const fs::path& image_name) const;
  std::string rows(const fs::path& image_name, const Tensor& labels) const;

 private:
  std::string key_cells(const std::string& id, int class_index) const;

  ClassList classes_;
  std::vector<std::string> columns_;
  std::vector<std::string> labels_;
  RunOrder order_;
  bool has_bare_ids_;
};

}  // namespace kerf
