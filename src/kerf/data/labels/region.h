#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/data/run_length.h"

namespace kerf {

/// The pixels that one row of a table, one shape or one file gives one label.
struct Region {
  std::string label;
  std::string origin;  ///< for messages, such as "train.csv, line 7"
  RunOrder order = RunOrder::columns;
  /// Its runs in an image of this size, without overlaps. Throws an Error if it does not fit.
  std::function<std::vector<Run>(Size)> runs;
};

}  // namespace kerf
