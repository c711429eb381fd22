#include "kerf/eval/rule_search.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/base/error.h"
#include "kerf/base/parallel.h"
#include "kerf/base/random.h"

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

void RuleTrials::add_scores(Scores& scores, const Images& images, const Rules& rules) const {
  std::vector<size_t> outcome_indices;
  for (const Rule& rule : rules) {
    outcome_indices.push_back(position(grid_.thresholds, rule.threshold) * grid_.min_components.size() +
                              position(grid_.min_components, rule.min_component));
  }

  const Labelling labelling = classes_.labelling();
  ImageCounts counts{.classes = std::vector<Overlap>(labelling.classes)};
  for (const int64_t image : images) {
    Outcome foreground;
    for (int index = 0; index < labelling.classes; ++index) {
      const ClassTrials& trials = images_[image][index];
      counts.classes[index] = trials.truth;
      if (index < first_ruled_class(labelling)) continue;
      const Outcome& outcome = trials.outcomes[outcome_indices[index]];
      if (outcome.area < rules[index].min_total) continue;
      counts.classes[index].predicted = outcome.labelled;
      counts.classes[index].both = outcome.right;
      foreground += outcome;
    }
    if (!labelling.multilabel) {
      Overlap& background = counts.classes[0];
      background.predicted = background.labelled - foreground.labelled;
      background.both = background.truth - foreground.on_background;
    }
    scores.add(counts);
  }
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
      std::vector<Score> results(candidates.size());
      parallel_tasks(std::ssize(candidates), [&](int64_t candidate) {
        Rules tried = best;
        tried[index] = candidates[candidate];
        results[candidate] = score_of(tried);
      });
      const auto winner = std::ranges::max_element(results);
      if (!is_better(metric, *winner, best_score)) continue;
      best[index] = candidates[winner - results.begin()];
      best_score = *winner;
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
  Scores held_out = no_scores(classes_);
  for (int fold = 0; fold < kFolds; ++fold) {
    Images inside;
    Images outside;
    for (int index = 0; index < std::ssize(shuffled); ++index) {
      (index % kFolds == fold ? inside : outside).push_back(shuffled[index]);
    }
    add_scores(held_out, inside, best_rules(outside, metric));
  }

  const Rules rules = best_rules(all_images(), metric);
  return {.rules = rules,
          .untuned = scores(Rules(classes_.size()))[metric],
          .in_sample = scores(rules)[metric],
          .cross_validated = held_out[metric]};
}

}  // namespace kerf
