// A model that another library trained. Its file does not say what it is, so the user does.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/eval/ensemble.h"

namespace kerf {

struct ForeignModel {
  std::string weights;  ///< empty if runs are used instead
  std::string architecture;
  std::string encoder;
  Normalization normalization;
  std::optional<Size> size;

  void declare(Settings& settings);
  /// Whether it stands in for `runs`. A UsageError if there are both or neither.
  bool replaces(const std::vector<fs::path>& runs) const;
  /// Without names, the classes are counted in the weights.
  Ensemble load(const ClassList& classes, Compute compute, ViewOptions views) const;
};

}  // namespace kerf
