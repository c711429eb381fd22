#include "kerf/eval/scores.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <functional>

#include "kerf/base/error.h"

namespace kerf {
namespace {

struct MetricWords {
  std::string_view name;
  std::string_view description;
};

constexpr auto kMetrics = std::to_array<MetricWords>({
    {"miou", "mIoU, pooled over all pixels"},
    {"dice", "mean Dice, pooled over all pixels"},
    {"pixel_accuracy", "pixel accuracy, pooled over all pixels"},
    {"pixel_weighted_iou", "pooled IoU, classes weighted by their pixels"},
    {"class_miou", "per-image IoU, averaged over images, then classes"},
    {"image_weighted_iou", "per-image IoU, classes weighted by their images"},
    {"image_miou", "per-image IoU, averaged over classes, then images"},
    {"image_accuracy", "pixel accuracy, averaged over images"},
    {"steel_score", "steel score"},
    {"naive_dice", "naive Dice, with 1 for each empty pair"},
    {"val_loss", "validation loss"},
});

/// The mean over classes of `Figure`, with each class given `Weight`. Tuning calls it for each rule that it tries.
template <auto Figure, auto Weight>
[[gnu::flatten]] Score class_mean(const std::vector<ClassSums>& classes) {
  Mean mean;
  for (const ClassSums& sums : classes) mean.add(Figure(sums), std::invoke(Weight, sums));
  return mean.value();
}

Score pooled_iou(const ClassSums& sums) { return sums.pooled.iou(); }
Score pooled_dice(const ClassSums& sums) { return sums.pooled.dice(); }
Score mean_image_iou(const ClassSums& sums) { return sums.image_iou.value(); }
double equally(const ClassSums&) { return 1; }
double by_pixels(const ClassSums& sums) { return sums.pooled.truth; }

ClassSums total_of(const std::vector<ClassSums>& classes) {
  ClassSums total;
  for (const ClassSums& sums : classes) {
    total.pooled += sums.pooled;
    total.foreground_dice.add(sums.foreground_dice);
    total.false_share.add(sums.false_share);
    total.left_empty.add(sums.left_empty);
  }
  return total;
}

SteelScore steel_score_of(const ClassSums& pairs) {
  Mean naive_dice = pairs.foreground_dice;
  naive_dice.add(pairs.left_empty);
  return {.foreground_dice = pairs.foreground_dice.value().value_or(0),
          .false_positive_score = 1 - pairs.false_share.value().value_or(0),
          .empty_accuracy = pairs.left_empty.value().value_or(1),
          .naive_dice = naive_dice.value()};
}

}  // namespace

std::vector<std::string> choices(Metric) {
  std::vector<std::string> names(kMetrics.size());
  std::ranges::transform(kMetrics, names.begin(), &MetricWords::name);
  return names;
}

std::string_view describe(Metric metric) { return kMetrics[static_cast<int>(metric)].description; }

std::vector<Metric> metrics_for(bool multilabel) {
  std::vector<Metric> metrics(static_cast<int>(multilabel ? Metric::val_loss : Metric::steel_score));
  for (int index = 0; index < std::ssize(metrics); ++index) metrics[index] = static_cast<Metric>(index);
  return metrics;
}

void require_metric_for(Metric metric, bool multilabel) {
  require<UsageError>(metric == Metric::val_loss || std::ranges::count(metrics_for(multilabel), metric) > 0,
                      "{} is for data with several labels a pixel, and this has one. Choose another, such as miou",
                      kMetrics[static_cast<int>(metric)].name);
}

bool is_better(Metric metric, Score candidate, Score incumbent) {
  if (!candidate || std::isnan(*candidate)) return false;
  if (!incumbent || std::isnan(*incumbent)) return true;
  return metric == Metric::val_loss ? *candidate < *incumbent : *candidate > *incumbent;
}

void ClassSums::add(const Overlap& image) {
  pooled += image;
  image_iou.add(image.iou());
  if (image.truth > 0) {
    foreground_dice.add(image.dice());
  } else if (image.labelled > 0) {
    false_share.add(ratio(image.predicted, image.labelled));
    left_empty.add(image.predicted == 0 ? 1.0 : 0.0);
  }
}

void Scores::add(const ImageCounts& image) {
  ++images;
  for (int index = 0; index < classes.size(); ++index) per_class[index].add(image.classes[index]);
  image_miou.add(image.miou());
  image_accuracy.add(image.accuracy(classes.multilabel));
}

Score Scores::operator[](Metric metric) const {
  switch (metric) {
    case Metric::miou:
      return class_mean<pooled_iou, equally>(per_class);
    case Metric::dice:
      return class_mean<pooled_dice, equally>(per_class);
    case Metric::pixel_accuracy:
      return accuracy(total_of(per_class).pooled, classes.multilabel);
    case Metric::pixel_weighted_iou:
      return class_mean<pooled_iou, by_pixels>(per_class);
    case Metric::class_miou:
      return class_mean<mean_image_iou, equally>(per_class);
    case Metric::image_weighted_iou:
      return class_mean<mean_image_iou, &ClassSums::images>(per_class);
    case Metric::image_miou:
      return image_miou.value();
    case Metric::image_accuracy:
      return image_accuracy.value();
    case Metric::steel_score:
      return steel().score();
    case Metric::naive_dice:
      return steel().naive_dice;
    case Metric::val_loss:
      return loss;
  }
  return std::nullopt;
}

SteelScore Scores::steel() const { return steel_score_of(total_of(per_class)); }

SteelScore Scores::steel_of_empty_masks() const {
  ClassSums pairs = total_of(per_class);
  pairs.foreground_dice.sum = 0;
  pairs.false_share.sum = 0;
  pairs.left_empty.sum = pairs.left_empty.weight;
  return steel_score_of(pairs);
}

Scores no_scores(const ClassList& classes) {
  return {.classes = classes, .per_class = std::vector<ClassSums>(classes.size())};
}

Scores score(const Tally& tally) {
  Scores scores = no_scores(tally.classes);
  for (const ImageCounts& image : tally.images) scores.add(image);
  return scores;
}

}  // namespace kerf
