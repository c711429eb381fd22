#pragma once

#include <span>
#include <string>
#include <vector>

#include "kerf/data/findings.h"
#include "kerf/data/labels/mask_file.h"
#include "kerf/data/options.h"

namespace kerf {

/// Turns the mask files of one set into labels: a level has a value, by the set's MaskValues, and a value has a class.
class MaskClasses {
 public:
  /// Decides from all the masks' levels, and writes what it has decided into `options`. `names` are those that the data
  /// gives its values. With `are_predictions_final`, kerf's own predictions pass by the void values and the map.
  MaskClasses(std::span<const MaskFile> masks, std::vector<std::string> names, bool are_predictions_final,
              DataOptions& options, Findings& findings);

  /// As tensor/labels.h says. A value or colour that has no class is an Error.
  Tensor labels(const MaskFile& mask) const;

 private:
  static constexpr int kNoClass = -1;  // void
  static constexpr int kStray = -2;    // a colour outside the table

  int value_of(const MaskFile& mask, const Level& level) const;
  int class_of(const MaskFile& mask, const Level& level) const;
  void name_classes(std::span<const MaskFile> masks, const std::vector<std::string>& names, DataOptions& options);

  MaskValues values_ = MaskValues::index;
  StrayColors stray_colors_;
  std::vector<Color> colors_;
  std::vector<int> class_of_value_;
  int class_count_ = 0;  // with the background, even where that has no plane
  bool is_multilabel_;
  bool are_predictions_final_;
};

}  // namespace kerf
