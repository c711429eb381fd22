#include "kerf/eval/partial_scores.h"

#include <gtest/gtest.h>

#include "kerf/base/random.h"

namespace kerf {
namespace {

// Often without truth, without a prediction, or without both.
Overlap drawn_overlap(Random& random) {
  const int truth = random.chance(0.3f) ? 0 : random.below(50);
  const int predicted = random.chance(0.3f) ? 0 : random.below(50);
  return {
      .truth = truth, .predicted = predicted, .both = random.below(std::min(truth, predicted) + 1), .labelled = 300};
}

TEST(PartialScores, EqualThoseOfTheChangedImages) {
  Random random(1);
  for (const bool multilabel : {false, true}) {
    const ClassList classes{{"a", "b", "c", "d"}, multilabel};
    std::vector<ImageCounts> images(9);
    for (ImageCounts& image : images) {
      for (int index = 0; index < classes.size(); ++index) image.classes.push_back(drawn_overlap(random));
    }
    PartialScores partial(classes, images, {0, 2});
    for (int round = 0; round < 3; ++round) {
      Scores whole = no_scores(classes);
      const Scores& scores = partial.after([&](size_t image, std::span<Overlap> counts) {
        ImageCounts changed = images[image];
        changed.classes[round % 2 * 2] = counts[round % 2] = drawn_overlap(random);
        whole.add(changed);
      });
      for (const Metric metric : metrics_for(multilabel)) {
        EXPECT_NEAR(scores[metric].value(), whole[metric].value(), 1e-12) << describe(metric);
      }
    }
  }
}

}  // namespace
}  // namespace kerf
