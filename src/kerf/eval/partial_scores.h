#pragma once

#include <functional>
#include <span>
#include <vector>

#include "kerf/eval/scores.h"

namespace kerf {

/// The scores of images under many changes to a few of their classes. A change costs time for those classes alone.
class PartialScores {
 public:
  PartialScores(const ClassList& classes, const std::vector<ImageCounts>& images, std::vector<int> changing);

  /// change(image, counts) gets the first counts of the changing classes. The result lasts until the next call.
  const Scores& after(const std::function<void(size_t, std::span<Overlap>)>& change);

 private:
  struct Image {
    std::vector<Overlap> changing;
    Mean other_ious;
    Overlap others;
  };

  std::vector<int> changing_;
  std::vector<Image> images_;
  Scores scores_;
};

}  // namespace kerf
