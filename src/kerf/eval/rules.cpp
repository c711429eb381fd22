#include "kerf/eval/rules.h"

#include <cmath>

namespace kerf {
namespace {

RowRuns without_small_parts(const RowRuns& region, const Rule& rule) {
  const std::vector<Component> components = components_of(region);
  RowRuns kept;
  int64_t total = 0;
  for (size_t index = 0; index < region.size(); ++index) {
    if (components[index].area < rule.min_component) continue;
    kept.push_back(region[index]);
    total += region[index].length();
  }
  return total < rule.min_total ? RowRuns{} : kept;
}

}  // namespace

ClassPlane::ClassPlane(const Tensor& labels, Labelling labelling, int class_index)
    : shape(labels.nhwc()),
      plane(labelling.multilabel ? class_index : 0),
      value(labelling.multilabel ? 1 : class_index) {}

RowRuns passing(const RowRuns& region, const Readout& image, const ClassPlane& where, double threshold) {
  const auto least_margin = static_cast<float>(std::log(threshold / (1 - threshold)));
  const std::span candidates = image.candidates.span<uint8_t>();
  const std::span margins = image.margins.span<float>();
  return narrow(region, [&](int row, int column) {
    const int64_t at = where.at(row, column);
    return margins[at] > least_margin && candidates[at] == where.value;
  });
}

void apply_rules(const Rules& rules, const Readout& image, Labelling labelling) {
  image.labels.fill_bytes(0);
  const std::span labels = image.labels.span<uint8_t>();
  for (int index = first_ruled_class(labelling); index < labelling.classes; ++index) {
    const ClassPlane where(image.labels, labelling, index);
    const RowRuns region = passing(whole_image(where.shape.size()), image, where, rules[index].threshold);
    for (const RowRun& run : without_small_parts(region, rules[index])) {
      for (int column = run.begin; column < run.end; ++column) labels[where.at(run.row, column)] = where.value;
    }
  }
}

}  // namespace kerf
