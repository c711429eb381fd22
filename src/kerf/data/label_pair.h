// Saved predictions and their truth, for scoring without a model.
#pragma once

#include <optional>

#include "kerf/data/dataset.h"

namespace kerf {

/// Sample i of one is sample i of the other, at the same size, and both have the same classes. Use `mask`, not `image`.
struct LabelPair {
  Dataset predicted;
  Dataset truth;
};

/// Each side is a folder of masks or a run-length CSV, which needs `size`; the truth may also be a whole data set.
/// A multi-label folder holds STEM_LABEL.png or LABEL/STEM.png. Masks in the palette of `class_colors` are kerf's own
/// predictions, whose indices are final; all others go through the options' void values and map, so a prediction may
/// hold kVoid.
LabelPair open_label_pair(const fs::path& predicted_path, const fs::path& truth_path, const DataOptions& given = {},
                          std::optional<Size> size = {});

}  // namespace kerf
