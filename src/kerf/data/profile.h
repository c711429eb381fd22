// The few facts about a set of examples from which training's settings are worked out.
#pragma once

#include <limits>

#include "kerf/data/examples.h"

namespace kerf {

struct DataProfile {
  int images = 0;
  int classes = 0;    ///< that occur
  Size typical_size;  ///< the median height and the median width
  bool is_color = false;
  bool has_rare_class = false;
  /// Of the thinnest class, in pixels: twice its area over the length of its outline, which is the width of a line.
  double thickness = std::numeric_limits<double>::infinity();
  /// A class keeps to the top or to the bottom, as the sky does.
  bool has_up_and_down = false;
  /// Two classes of about one size keep to opposite sides, as the lungs do.
  bool has_left_and_right = false;
};

/// It reads a few masks for each class, and no image. `channel_means` tells colour from grey that is stored as colour.
DataProfile profile_of(const Examples& examples, const std::vector<double>& channel_means);

}  // namespace kerf
