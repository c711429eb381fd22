#pragma once

#include <map>
#include <span>
#include <string>
#include <vector>

#include "kerf/data/findings.h"
#include "kerf/data/labels/region.h"
#include "kerf/data/options.h"

namespace kerf {

/// What happens where two classes claim a pixel that can have only one.
enum class Overlaps { refuse, smaller_on_top };

/// Turns the regions of one set into labels. With one label a pixel, class 0 is the background.
class RegionClasses {
 public:
  /// `labels` are all that the set has, in class order. `options` must have `multilabel`, and gets the classes.
  RegionClasses(const std::vector<std::string>& labels, Overlaps overlaps, DataOptions& options);

  struct Painting {
    Tensor labels;               ///< as tensor/labels.h says
    int64_t covered_pixels = 0;  ///< that a smaller shape took from one of another class
  };
  /// `image` names the image in errors.
  Painting paint(std::span<const Region> regions, Size size, const std::string& image) const;

 private:
  static constexpr int kNoPlane = -1;  // the background, where there are several labels a pixel

  struct Stroke;
  std::vector<Stroke> strokes_of(std::span<const Region> regions, Size size, const std::string& image) const;
  Painting paint_classes(std::vector<Stroke> strokes, Size size, const std::string& image) const;
  Tensor paint_planes(std::vector<Stroke> strokes, Size size) const;

  std::map<std::string, int> class_of_;  // by label_key; kVoid for void
  std::vector<std::string> names_;
  bool is_multilabel_;
  Overlaps overlaps_;
};

/// The distinct labels: numbers first, by value, then names in any letter case.
std::vector<std::string> sort_labels(const std::vector<std::string>& labels);

}  // namespace kerf
