// What is done to a class's probabilities to make its mask.
#pragma once

#include <cstdint>
#include <vector>

#include "kerf/data/row_runs.h"
#include "kerf/kernels/metrics/metrics.h"

namespace kerf {

/// The defaults change nothing.
///
/// With one label a pixel, class 0 is the background and has no rule. A pixel's candidate is the likeliest of the other
/// classes, the threshold is on p / (p + p of the background), and what a rule rejects becomes background.
struct Rule {
  double threshold = 0.5;     ///< the probability must exceed it
  int64_t min_component = 0;  ///< smaller 8-connected components are deleted
  int64_t min_total = 0;      ///< if fewer pixels are left, the mask is emptied

  bool operator==(const Rule&) const = default;
};

/// One for each class.
using Rules = std::vector<Rule>;

inline int first_ruled_class(Labelling labelling) { return labelling.multilabel ? 0 : 1; }

/// Where a class lies in one image's labels, [H, W, planes].
struct ClassPlane {
  ClassPlane(const Tensor& labels, Labelling labelling, int class_index);

  int64_t at(int row, int column) const { return shape.offset(0, row, column) + plane; }

  Nhwc shape;
  int plane;
  uint8_t value;  ///< that its pixels have there
};

/// The pixels of `region` at which the class passes `threshold`. `image` has candidates and margins, on the CPU.
RowRuns passing(const RowRuns& region, const Readout& image, const ClassPlane& where, double threshold);

/// Rewrites the labels of one image.
void apply_rules(const Rules& rules, const Readout& image, Labelling labelling);

}  // namespace kerf
