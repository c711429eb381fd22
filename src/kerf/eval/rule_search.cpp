#include "kerf/eval/rule_search.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <numeric>

#include "kerf/base/error.h"
#include "kerf/base/parallel.h"
#include "kerf/base/random.h"
#include "kerf/eval/partial_scores.h"

namespace kerf {
namespace {

constexpr int kFolds = 5;

template <class T>
void include_and_sort(std::vector<T>& values, T value) {
  values.push_back(value);
  std::ranges::sort(values);
  values.erase(std::ranges::unique(values).begin(), values.end());
}

template <class T>
size_t position(const std::vector<T>& values, T value) {
  const auto found = std::ranges::find(values, value);
  require(found != values.end(), "{} is not among the values that were tried", value);
  return found - values.begin();
}

/// 0, then `count` areas that double from `first`.
std::vector<int64_t> doubling_areas(int64_t first, int count) {
  std::vector<int64_t> areas{0};
  for (int step = 0; step < count; ++step) areas.push_back(std::max<int64_t>(first, 2) << step);
  return areas;
}

/// Among rules that score the same, the one nearest to doing nothing is the safest on new images.
bool is_milder(const Rule& first, const Rule& second) {
  const auto severity = [](const Rule& rule) {
    return std::tuple(std::abs(rule.threshold - Rule{}.threshold), rule.min_total, rule.min_component, rule.threshold);
  };
  return severity(first) < severity(second);
}

}  // namespace

RuleGrid RuleGrid::for_images_of(int64_t area) {
  return {.thresholds = {0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8},
          .min_components = doubling_areas(area / 6400, 5),
          .min_totals = doubling_areas(area / 3200, 7)};
}

void RuleGrid::complete() {
  const Rule neutral;
  include_and_sort(thresholds, neutral.threshold);
  include_and_sort(min_components, neutral.min_component);
  include_and_sort(min_totals, neutral.min_total);
}

std::vector<Rule> RuleGrid::rules() const {
  std::vector<Rule> all;
  for (const double threshold : thresholds) {
    for (const int64_t min_component : min_components) {
      for (const int64_t min_total : min_totals) all.push_back({threshold, min_component, min_total});
    }
  }
  return all;
}

RuleTrials::Outcome& RuleTrials::Outcome::operator+=(const Outcome& other) {
  area += other.area;
  labelled += other.labelled;
  right += other.right;
  on_background += other.on_background;
  return *this;
}

RuleTrials::RuleTrials(ClassList classes, RuleGrid grid, int64_t images)
    : classes_(std::move(classes)), grid_(std::move(grid)), images_(images) {
  grid_.complete();
}

void RuleTrials::add(int64_t image, const Readout& readout, const Tensor& truth) {
  const Labelling labelling = classes_.labelling();
  Tally of_truth(classes_, {""});
  of_truth.add(0, count_confusion(truth, truth, labelling));
  for (int index = 0; index < labelling.classes; ++index) {
    const Overlap& pixels = of_truth.images[0].classes[index];
    ClassTrials trials{.truth = {.truth = pixels.truth, .labelled = pixels.labelled}};
    if (index >= first_ruled_class(labelling)) {
      trials.outcomes = try_grid(readout, truth, ClassPlane(truth, labelling, index));
    }
    images_[image].push_back(std::move(trials));
  }
}

std::vector<RuleTrials::Outcome> RuleTrials::try_grid(const Readout& readout, const Tensor& truth,
                                                      const ClassPlane& where) const {
  const std::span labels = truth.span<uint8_t>();
  const auto outcome_of = [&](const RowRun& run) {
    Outcome outcome{.area = run.length()};
    for (int column = run.begin; column < run.end; ++column) {
      const uint8_t label = labels[where.at(run.row, column)];
      outcome.labelled += label != kVoid;
      outcome.right += label == where.value;
      outcome.on_background += label == 0;
    }
    return outcome;
  };

  std::vector<Outcome> outcomes;
  RowRuns region = whole_image(where.shape.size());
  for (const double threshold : grid_.thresholds) {
    region = passing(region, readout, where, threshold);  // a higher threshold only ever takes pixels away
    const std::vector<Component> components = components_of(region);
    std::vector<Outcome> by_limit(grid_.min_components.size());
    for (size_t run = 0; run < region.size(); ++run) {
      const Outcome outcome = outcome_of(region[run]);
      for (size_t limit = 0; limit < by_limit.size(); ++limit) {
        if (components[run].area >= grid_.min_components[limit]) by_limit[limit] += outcome;
      }
    }
    outcomes.insert(outcomes.end(), by_limit.begin(), by_limit.end());
  }
  return outcomes;
}

RuleTrials::PlacedRule RuleTrials::place(const Rule& rule) const {
  return {.outcome = position(grid_.thresholds, rule.threshold) * grid_.min_components.size() +
                     position(grid_.min_components, rule.min_component),
          .min_total = rule.min_total};
}

void RuleTrials::mark(const ClassTrials& trials, PlacedRule rule, Overlap& own, Overlap* background) {
  const Outcome& outcome = trials.outcomes[rule.outcome];
  if (outcome.area < rule.min_total) return;
  own.predicted += outcome.labelled;
  own.both += outcome.right;
  if (background == nullptr) return;
  background->predicted -= outcome.labelled;
  background->both -= outcome.on_background;
}

std::vector<ImageCounts> RuleTrials::counts_under(const Images& images, const Rules& rules) const {
  std::vector<PlacedRule> placed(rules.size());
  std::ranges::transform(rules, placed.begin(), [&](const Rule& rule) { return place(rule); });
  std::vector<ImageCounts> all;
  for (const int64_t image : images) {
    std::vector<Overlap>& counts = all.emplace_back().classes;
    for (const ClassTrials& trials : images_[image]) counts.push_back(trials.truth);
    Overlap* background = classes_.multilabel ? nullptr : &counts[0];
    if (background != nullptr) {
      background->predicted = background->labelled;
      background->both = background->truth;
    }
    for (int index = first_ruled_class(classes_.labelling()); index < classes_.size(); ++index) {
      mark(images_[image][index], placed[index], counts[index], background);
    }
  }
  return all;
}

void RuleTrials::add_scores(Scores& scores, const Images& images, const Rules& rules) const {
  for (const ImageCounts& counts : counts_under(images, rules)) scores.add(counts);
}

// A candidate changes its class and the background alone, so the rest is summed once.
Rule RuleTrials::best_rule(const Images& images, Rules rules, int index, const std::vector<Rule>& candidates,
                           Metric metric) const {
  rules[index].min_total = std::numeric_limits<int64_t>::max();
  const std::vector<ImageCounts> unmarked = counts_under(images, rules);
  const std::vector<int> changing = classes_.multilabel ? std::vector{index} : std::vector{0, index};
  PartialScores scores(classes_, unmarked, changing);

  std::vector<Score> results;
  for (const Rule& candidate : candidates) {
    const PlacedRule rule = place(candidate);
    const auto change = [&](size_t image, std::span<Overlap> counts) {
      mark(images_[images[image]][index], rule, counts.back(), classes_.multilabel ? nullptr : &counts.front());
    };
    results.push_back(scores.after(change)[metric]);
  }
  return candidates[std::ranges::max_element(results) - results.begin()];
}

/// Coordinate ascent: each class in turn takes its best rule, until none gains by changing.
Rules RuleTrials::best_rules(const Images& images, Metric metric) const {
  std::vector<Rule> candidates = grid_.rules();
  std::ranges::sort(candidates, is_milder);
  const auto score_of = [&](const Rules& rules) {
    Scores scores = no_scores(classes_);
    add_scores(scores, images, rules);
    return scores[metric];
  };

  Rules best(classes_.size());
  Score best_score = score_of(best);
  for (bool has_changed = true; has_changed;) {
    has_changed = false;
    for (int index = first_ruled_class(classes_.labelling()); index < classes_.size(); ++index) {
      Rules tried = best;
      tried[index] = best_rule(images, best, index, candidates, metric);
      if (tried[index] == best[index]) continue;
      const Score score = score_of(tried);
      if (!is_better(metric, score, best_score)) continue;
      best = tried;
      best_score = score;
      has_changed = true;
    }
  }
  return best;
}

RuleTrials::Images RuleTrials::all_images() const {
  Images images(images_.size());
  std::iota(images.begin(), images.end(), 0);
  return images;
}

Scores RuleTrials::scores(const Rules& rules) const {
  Scores scores = no_scores(classes_);
  add_scores(scores, all_images(), rules);
  return scores;
}

TunedRules RuleTrials::tune(Metric metric) const {
  Images shuffled = all_images();
  Random(0).shuffle(shuffled);
  // After the folds comes one that holds nothing out.
  std::vector<Images> inside(kFolds + 1);
  std::vector<Images> outside(kFolds + 1);
  for (int fold = 0; fold < kFolds; ++fold) {
    for (int index = 0; index < std::ssize(shuffled); ++index) {
      (index % kFolds == fold ? inside : outside)[fold].push_back(shuffled[index]);
    }
  }
  outside.back() = all_images();
  std::vector<Rules> chosen(kFolds + 1);
  parallel_tasks(kFolds + 1, [&](int64_t fold) { chosen[fold] = best_rules(outside[fold], metric); });

  Scores held_out = no_scores(classes_);
  for (int fold = 0; fold < kFolds; ++fold) add_scores(held_out, inside[fold], chosen[fold]);
  const Rules& rules = chosen.back();
  return {.rules = rules,
          .untuned = scores(Rules(classes_.size()))[metric],
          .in_sample = scores(rules)[metric],
          .cross_validated = held_out[metric]};
}

}  // namespace kerf
