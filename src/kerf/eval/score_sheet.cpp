#include "kerf/eval/score_sheet.h"

#include <algorithm>
#include <numeric>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/parallel.h"
#include "kerf/base/text.h"
#include "kerf/data/label_pair.h"
#include "kerf/eval/validator.h"

namespace kerf {
namespace {

/// The name that each class has after merging.
std::vector<std::string> merged_names(const ClassList& classes, const std::vector<std::string>& merges) {
  std::vector<std::string> names = classes.names;
  for (const std::string& merge : merges) {
    const std::vector<std::string> sides = split(merge, ':');
    require<UsageError>(sides.size() == 2 && !sides[1].empty(), "--merge takes FROM:TO, not \"{}\"", merge);
    const bool is_known = std::ranges::count(classes.names, sides[1]) > 0 || parse_number<int>(sides[1]);
    const std::string from = names[classes.index_of(sides[0])];
    const std::string to = is_known ? names[classes.index_of(sides[1])] : sides[1];
    std::ranges::replace(names, from, to);
  }
  return names;
}

/// A merged class is present if any of its parts is, and unknown if it may be.
uint8_t either(uint8_t first, uint8_t second) { return first == 1 || second == 1 ? 1 : std::max(first, second); }

}  // namespace

void Breakdown::declare(Settings& settings) {
  settings.add("by", by, "folder|PATTERN", "also score each folder, or each match of a pattern in the names");
  settings.add("merge", merge, "FROM:TO,...", "score after merging classes, in truth and prediction alike");
  settings.add("only", only, "CLASS,...", "take the scores over these classes alone");
}

Scorer::Scorer(const Dataset& truth, const std::vector<int>& indices, const Breakdown& breakdown) {
  ClassList classes = classes_of(truth);
  if (!breakdown.merge.empty()) {
    const std::vector<std::string> names = merged_names(classes, breakdown.merge);
    classes.names.clear();
    for (const std::string& name : names) {
      if (std::ranges::count(classes.names, name) == 0) classes.names.push_back(name);
      targets_.push_back(classes.index_of(name));
    }
  }
  for (const std::string& name : breakdown.only.empty() ? classes.names : breakdown.only) {
    const int index = classes.index_of(name);
    if (std::ranges::count(chosen_, index) == 0) chosen_.push_back(index);
  }

  tally_ = Tally(classes, names_of(truth, indices));
  if (breakdown.by.empty()) return;
  std::vector<Sample> samples(indices.size());
  std::ranges::transform(indices, samples.begin(), [&](int index) { return truth.samples()[index]; });
  image_subsets_ = group_names(samples, breakdown.by, "--by");
  std::ranges::replace(image_subsets_, std::string(), std::string("."));
}

Tensor Scorer::merged(const Tensor& labels) const {
  if (targets_.empty()) return labels;
  const int planes = tally_.classes.labelling().planes();
  Tensor result = Tensor::zeros(labels.shape().with(-1, planes), DType::u8);
  const std::span from = labels.span<uint8_t>();
  const std::span to = result.span<uint8_t>();
  for (size_t at = 0; at < from.size(); ++at) {
    if (tally_.classes.multilabel) {
      uint8_t& label = to[at / targets_.size() * planes + targets_[at % targets_.size()]];
      label = either(label, from[at]);
    } else {
      to[at] = from[at] == kVoid ? kVoid : targets_[from[at]];
    }
  }
  return result;
}

void Scorer::add(int place, const Tensor& predicted, const Tensor& truth) {
  const std::vector<int64_t> tables = count_confusion(merged(predicted), merged(truth), tally_.classes.labelling());
  const std::scoped_lock lock(mutex_);
  tally_.add(place, tables);
}

ScoreSheet Scorer::sheet() const {
  ScoreSheet sheet{.tally = tally_.only_classes(chosen_), .image_subsets = image_subsets_};
  sheet.scores = score(sheet.tally);
  for (size_t image = 0; image < image_subsets_.size(); ++image) {
    Scores& subset = sheet.subsets.try_emplace(image_subsets_[image], no_scores(sheet.tally.classes)).first->second;
    subset.add(sheet.tally.images[image]);
  }
  return sheet;
}

ScoreSheet score_saved_masks(const SavedMasks& masks, const Breakdown& breakdown) {
  const LabelPair pair = open_label_pair(masks.predicted, masks.truth, masks.options, masks.size);
  pair.truth.announce();
  std::vector<int> indices(pair.truth.size());
  std::iota(indices.begin(), indices.end(), 0);
  Scorer scorer(pair.truth, indices, breakdown);
  Progress progress("scoring", pair.truth.size());
  parallel_tasks(pair.truth.size(), [&](int index) {
    scorer.add(index, pair.predicted.mask(index), pair.truth.mask(index));
    progress.advance();
  });
  return scorer.sheet();
}

}  // namespace kerf
