// The pixel counts from which every score is worked out.
#pragma once

#include <cstdint>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "kerf/kernels/metrics/metrics.h"

namespace kerf {

/// Nothing where it is undefined, as is the IoU of a class that is in neither truth nor prediction.
using Score = std::optional<double>;

inline Score ratio(double part, double whole) { return whole > 0 ? Score(part / whole) : std::nullopt; }

/// A weighted mean that leaves undefined scores out.
struct Mean {
  double sum = 0;
  double weight = 0;

  void add(Score score, double its_weight = 1) {
    if (!score) return;
    sum += *score * its_weight;
    weight += its_weight;
  }
  void add(const Mean& other) {
    sum += other.sum;
    weight += other.weight;
  }
  Score value() const { return ratio(sum, weight); }
};

/// The pixels of one class, in one image or in many. Void pixels count nowhere.
struct Overlap {
  int64_t truth = 0;
  int64_t predicted = 0;
  int64_t both = 0;
  int64_t labelled = 0;  ///< all that are not void, of this class or not

  Score iou() const { return ratio(both, truth + predicted - both); }
  Score dice() const { return ratio(2 * both, truth + predicted); }
  Score precision() const { return ratio(both, predicted); }
  Score recall() const { return ratio(both, truth); }

  Overlap& operator+=(const Overlap& other);
  bool operator==(const Overlap&) const = default;
};

struct ClassList {
  std::vector<std::string> names;
  bool multilabel = false;

  int size() const { return static_cast<int>(names.size()); }
  Labelling labelling() const { return {.classes = size(), .multilabel = multilabel}; }
  /// The class with this name or number; or a UsageError with the nearest name.
  int index_of(const std::string& name) const;
  bool operator==(const ClassList&) const = default;
};

struct ImageCounts {
  std::string name;
  std::vector<Overlap> classes;

  /// The mean IoU of the classes that are in its truth or its prediction.
  Score miou() const;
  Score accuracy(bool multilabel) const;
};

/// The share of right answers: of pixels, or with several labels a pixel, of (pixel, class) pairs.
Score accuracy(const Overlap& all_classes, bool multilabel);

struct Tally {
  Tally() = default;
  /// With nothing counted yet.
  Tally(ClassList class_list, const std::vector<std::string>& image_names);

  /// Adds an image's part of what kernels::add_confusion counted.
  void add(int64_t image, std::span<const int64_t> tables);

  /// With these classes alone. Their pixels that were taken for another class still count as errors.
  Tally only_classes(const std::vector<int>& chosen) const;

  ClassList classes;
  std::vector<ImageCounts> images;
  /// Truth by prediction over all images, row by row. Empty with several labels a pixel.
  std::vector<int64_t> confusion;
};

/// The tables of one image, for Tally::add. Both label tensors are [H, W, planes], on the CPU.
std::vector<int64_t> count_confusion(const Tensor& predicted, const Tensor& truth, Labelling labelling);

}  // namespace kerf
