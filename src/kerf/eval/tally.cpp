#include "kerf/eval/tally.h"

#include <algorithm>
#include <numeric>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/equal_runs.h"

namespace kerf {
namespace {

/// Of the pixels that a table of `values` rows counts, those with `value` as their truth or their prediction.
Overlap overlap_of(std::span<const int64_t> table, int values, int value) {
  const int columns = values + 1;
  Overlap overlap{.both = table[value * columns + value]};
  for (int column = 0; column < columns; ++column) overlap.truth += table[value * columns + column];
  for (int row = 0; row < values; ++row) overlap.predicted += table[row * columns + value];
  return overlap;
}

/// As kernels::add_confusion counts one plane, whose labels lie side by side in long runs.
void add_confusion_by_runs(std::span<int64_t> table, const Tensor& predicted, const Tensor& truth, int values) {
  require(predicted.nhwc() == truth.nhwc() && truth.nhwc().c == 1, "cannot compare {} with {}",
          predicted.shape().text(), truth.shape().text());
  const uint8_t* answers = predicted.data<uint8_t>();
  for_each_equal_run(truth.span<uint8_t>(), [&](int label, int64_t length) {
    const std::span beside(std::exchange(answers, answers + length), length);
    if (label >= values) return;
    for_each_equal_run(
        beside, [&](int answer, int64_t count) { table[label * (values + 1) + std::min(answer, values)] += count; });
  });
}

}  // namespace

Overlap& Overlap::operator+=(const Overlap& other) {
  truth += other.truth;
  predicted += other.predicted;
  both += other.both;
  labelled += other.labelled;
  return *this;
}

int ClassList::index_of(const std::string& name) const {
  if (const auto found = std::ranges::find(names, name); found != names.end()) return found - names.begin();
  if (const auto number = parse_number<int>(name); number && *number >= 0 && *number < size()) return *number;
  fail<UsageError>("there is no class \"{}\"; {}", name, suggest(name, names));
}

Score ImageCounts::miou() const {
  Mean mean;
  for (const Overlap& overlap : classes) mean.add(overlap.iou());
  return mean.value();
}

Score ImageCounts::accuracy(bool multilabel) const {
  Overlap total;
  for (const Overlap& overlap : classes) total += overlap;
  return kerf::accuracy(total, multilabel);
}

Score accuracy(const Overlap& all_classes, bool multilabel) {
  if (!multilabel) return all_classes.recall();
  const int64_t wrong = all_classes.truth + all_classes.predicted - 2 * all_classes.both;
  return ratio(all_classes.labelled - wrong, all_classes.labelled);
}

Tally::Tally(ClassList class_list, const std::vector<std::string>& image_names) : classes(std::move(class_list)) {
  for (const std::string& name : image_names) images.push_back({name, std::vector<Overlap>(classes.size())});
  if (!classes.multilabel) confusion.resize(classes.size() * classes.size());
}

void Tally::add(int64_t image, std::span<const int64_t> tables) {
  const Labelling labelling = classes.labelling();
  const int values = labelling.values();
  const int cells = values * (values + 1);
  for (int plane = 0; plane < labelling.planes(); ++plane) {
    const std::span<const int64_t> table = tables.subspan(plane * cells, cells);
    const int64_t labelled = std::accumulate(table.begin(), table.end(), int64_t{0});
    for (int value = classes.multilabel ? 1 : 0; value < values; ++value) {
      Overlap overlap = overlap_of(table, values, value);
      overlap.labelled = labelled;
      images[image].classes[classes.multilabel ? plane : value] += overlap;
    }
  }
  if (classes.multilabel) return;
  for (int row = 0; row < values; ++row) {
    for (int column = 0; column < values; ++column) {
      confusion[row * values + column] += tables[row * (values + 1) + column];
    }
  }
}

Tally Tally::only_classes(const std::vector<int>& chosen) const {
  Tally part;
  part.classes.multilabel = classes.multilabel;
  for (const int row : chosen) {
    part.classes.names.push_back(classes.names[row]);
    if (confusion.empty()) continue;
    for (const int column : chosen) part.confusion.push_back(confusion[row * classes.size() + column]);
  }
  for (const ImageCounts& image : images) {
    part.images.push_back({.name = image.name});
    for (const int index : chosen) part.images.back().classes.push_back(image.classes[index]);
  }
  return part;
}

std::vector<int64_t> count_confusion(const Tensor& predicted, const Tensor& truth, Labelling labelling) {
  const Tensor counts = Tensor::zeros(labelling.confusion_shape(1), DType::i64);
  if (labelling.multilabel) {
    kernels::add_confusion(counts, predicted, truth, labelling);
  } else {
    add_confusion_by_runs(counts.span<int64_t>(), predicted, truth, labelling.values());
  }
  return counts.to_vector<int64_t>();
}

}  // namespace kerf
