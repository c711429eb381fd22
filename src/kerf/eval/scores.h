// The scores of a set of images. docs/evaluation.md defines each.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kerf/eval/tally.h"

namespace kerf {

/// The headline figures. As a setting, one is named as in the JSON output.
enum class Metric {
  miou,
  dice,
  pixel_accuracy,
  pixel_weighted_iou,
  class_miou,
  image_weighted_iou,
  image_miou,
  image_accuracy,
  steel_score,
  naive_dice,
  val_loss,
};

std::vector<std::string> choices(Metric);
/// Such as "mIoU, pooled over all pixels".
std::string_view describe(Metric metric);
/// The metrics that a tally of this kind gives.
std::vector<Metric> metrics_for(bool multilabel);
inline Metric default_metric(bool multilabel) { return multilabel ? Metric::steel_score : Metric::miou; }
/// A UsageError unless `metric` is among them, or is the loss.
void require_metric_for(Metric metric, bool multilabel);
/// Higher is better, but for the loss. Any number beats an undefined score, and NaN beats nothing.
bool is_better(Metric metric, Score candidate, Score incumbent);

/// What the scores need to know about a class. It is a sum over images.
struct ClassSums {
  Overlap pooled;
  Mean image_iou;        ///< over the images with the class in their truth or their prediction
  Mean foreground_dice;  ///< over the images with the class in their truth
  Mean false_share;      ///< over the other images: the share of their pixels that was taken for the class
  Mean left_empty;       ///< over the other images: whether none was

  void add(const Overlap& image);
  /// The number of images with the class in their truth.
  int64_t images() const { return static_cast<int64_t>(foreground_dice.weight); }
};

/// Figures over all (image, class) pairs, for defects that most images lack.
struct SteelScore {
  double foreground_dice = 0;
  double false_positive_score = 0;
  double empty_accuracy = 0;
  Score naive_dice;  ///< counts 1 where truth and prediction are both empty

  double score() const { return 0.7 * foreground_dice + 0.2 * false_positive_score + 0.1 * empty_accuracy; }
};

struct Scores {
  ClassList classes;
  int64_t images = 0;
  std::vector<ClassSums> per_class;
  Mean image_miou;
  Mean image_accuracy;
  Score loss;

  void add(const ImageCounts& image);

  Score operator[](Metric metric) const;
  SteelScore steel() const;
  /// What predicting nothing at all would get.
  SteelScore steel_of_empty_masks() const;
};

/// The scores of no images, to which some can be added.
Scores no_scores(const ClassList& classes);
Scores score(const Tally& tally);

}  // namespace kerf
