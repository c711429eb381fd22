// Finding the rules that score best. Each image is looked at once, and leaves only counts behind.
#pragma once

#include <cstdint>
#include <vector>

#include "kerf/eval/rules.h"
#include "kerf/eval/scores.h"

namespace kerf {

/// The values that are tried, in every combination. Each list ascends.
struct RuleGrid {
  std::vector<double> thresholds;
  std::vector<int64_t> min_components{0};
  std::vector<int64_t> min_totals{0};

  /// 7 thresholds, 6 component areas and 8 total areas, the areas in proportion to that of an image.
  static RuleGrid for_images_of(int64_t area);
  /// Sorts the lists and adds the values of the default rule.
  void complete();
  std::vector<Rule> rules() const;
};

struct TunedRules {
  Rules rules;
  Score untuned;
  Score in_sample;
  /// With each image under rules that were chosen without it: what to expect of new images.
  Score cross_validated;
};

class RuleTrials {
 public:
  RuleTrials(ClassList classes, RuleGrid grid, int64_t images);

  /// Tries the whole grid on an image, of which `readout` has candidates and margins. Threads may add different ones.
  void add(int64_t image, const Readout& readout, const Tensor& truth);

  /// The scores of all images under rules from the grid.
  Scores scores(const Rules& rules) const;
  TunedRules tune(Metric metric) const;

  const RuleGrid& grid() const { return grid_; }

 private:
  /// What a threshold and a smallest component leave of a class.
  struct Outcome {
    int64_t area = 0;
    int64_t labelled = 0;
    int64_t right = 0;
    int64_t on_background = 0;

    Outcome& operator+=(const Outcome& other);
  };
  struct ClassTrials {
    Overlap truth;                  ///< with nothing predicted
    std::vector<Outcome> outcomes;  ///< by threshold, then by smallest component
  };
  using Images = std::vector<int64_t>;

  std::vector<Outcome> try_grid(const Readout& readout, const Tensor& truth, const ClassPlane& where) const;
  /// A rule from the grid, with the place of its outcomes.
  struct PlacedRule {
    size_t outcome = 0;
    int64_t min_total = 0;
  };
  PlacedRule place(const Rule& rule) const;
  /// Adds what a rule finds of a class to an image's counts, and takes it from those of any background.
  static void mark(const ClassTrials& trials, PlacedRule rule, Overlap& own, Overlap* background);
  std::vector<ImageCounts> counts_under(const Images& images, const Rules& rules) const;
  void add_scores(Scores& scores, const Images& images, const Rules& rules) const;
  /// The best of the candidates for one class, and the first among equals, while the others keep their rules.
  Rule best_rule(const Images& images, Rules rules, int index, const std::vector<Rule>& candidates,
                 Metric metric) const;
  Rules best_rules(const Images& images, Metric metric) const;
  Images all_images() const;

  ClassList classes_;
  RuleGrid grid_;
  std::vector<std::vector<ClassTrials>> images_;
};

}  // namespace kerf
