#include "kerf/eval/partial_scores.h"

#include <algorithm>

namespace kerf {

PartialScores::PartialScores(const ClassList& classes, const std::vector<ImageCounts>& images,
                             std::vector<int> changing)
    : changing_(std::move(changing)), scores_(no_scores(classes)) {
  for (const ImageCounts& counts : images) {
    scores_.add(counts);
    Image& image = images_.emplace_back();
    for (const int index : changing_) image.changing.push_back(counts.classes[index]);
    for (int index = 0; index < classes.size(); ++index) {
      if (std::ranges::count(changing_, index) > 0) continue;
      image.other_ious.add(counts.classes[index].iou());
      image.others += counts.classes[index];
    }
  }
}

const Scores& PartialScores::after(const std::function<void(size_t, std::span<Overlap>)>& change) {
  for (const int index : changing_) scores_.per_class[index] = {};
  scores_.image_miou = {};
  scores_.image_accuracy = {};
  Image changed;
  for (size_t image = 0; image < images_.size(); ++image) {
    changed = images_[image];
    change(image, changed.changing);
    Mean ious = changed.other_ious;
    Overlap total = changed.others;
    for (size_t at = 0; at < changing_.size(); ++at) {
      scores_.per_class[changing_[at]].add(changed.changing[at]);
      ious.add(changed.changing[at].iou());
      total += changed.changing[at];
    }
    scores_.image_miou.add(ious.value());
    scores_.image_accuracy.add(accuracy(total, scores_.classes.multilabel));
  }
  return scores_;
}

}  // namespace kerf
