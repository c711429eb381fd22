// A model's own answers on new images, as labels: kept where their entropy is low, and void elsewhere.
#pragma once

#include <optional>
#include <vector>

#include "kerf/data/unlabeled_images.h"
#include "kerf/eval/predictor.h"
#include "kerf/eval/table.h"

namespace kerf {

/// Which answers are kept. One of the two is set.
struct Sureness {
  std::optional<double> entropy_below;  ///< in nats, for every class
  /// The surest share of each class's pixels, to within 1% of their entropy. A common threshold would keep the large,
  /// easy classes and lose the others. With several labels a pixel, each label's "yes" and "no" are a class.
  std::optional<double> share;
};

class PseudoLabels {
 public:
  /// Predicts the images once, and before that once more to find the thresholds for a share.
  PseudoLabels(const Predictor& predictor, const UnlabeledImages& images, Sureness sureness);

  /// As tensor/labels.h says, at the image's size.
  Tensor mask(int image) const;
  /// Of all answers.
  double kept_share() const;
  /// A row for each class.
  Table table() const;

 private:
  /// One plane's value, for some pixels in a row. Masks are held as runs, so that a large set's fit in memory.
  struct Run {
    uint8_t label;
    uint8_t length;
  };

  /// Each of these has an element for each answer of each plane.
  using Thresholds = std::vector<float>;
  using Counts = std::vector<int64_t>;

  int answer(size_t at, uint8_t label) const;
  Thresholds thresholds_for(double share, const Predictor& predictor, const UnlabeledImages& images) const;
  void keep_sure_answers(const Predictor& predictor, const UnlabeledImages& images);
  static std::vector<Run> to_runs(const Tensor& labels);

  ClassList classes_;
  Labelling labelling_;
  Thresholds thresholds_;
  Counts predicted_;
  Counts kept_;
  std::vector<Size> sizes_;
  std::vector<std::vector<Run>> masks_;
};

}  // namespace kerf
