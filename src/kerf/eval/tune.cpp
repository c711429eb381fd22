#include "kerf/eval/tune.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/text.h"

namespace kerf {
namespace {

void check_options(const TuneOptions& options) {
  const DataRequest& data = options.trial.data;
  const std::string folder_name = (data.path / "").lexically_normal().parent_path().filename();
  require(split_meant_by(data.split) != "test" && split_meant_by(folder_name) != "test",
          "rules tuned on test images would make the test score meaningless. Tune on the validation split");
  require(lowercase(data.split) != "all", "--split all would mix in the training and test images; leave it out");
  require<UsageError>(options.metric != Metric::val_loss, "rules do not change the loss; choose another --metric");
  for (const double threshold : options.thresholds) {
    require<UsageError>(threshold > 0 && threshold < 1, "a threshold lies between 0 and 1, unlike {}", threshold);
  }
}

RuleGrid grid_for(const TuneOptions& options, const Trial& trial) {
  std::vector<int64_t> areas(trial.selection.indices.size());
  std::ranges::transform(trial.selection.indices, areas.begin(),
                         [&](int index) { return trial.data.samples()[index].size.area(); });
  RuleGrid grid = RuleGrid::for_images_of(median(areas));
  const auto replace = [](auto& values, const auto& given) {
    if (!given.empty()) values.assign(given.begin(), given.end());
  };
  replace(grid.thresholds, options.thresholds);
  replace(grid.min_components, options.min_components);
  replace(grid.min_totals, options.min_totals);
  return grid;
}

/// Rules that are stored with a run apply by default, so harmful ones are written only on request.
fs::path destination_of(const TunedRules& tuned, const TuneOptions& options, const Ensemble& ensemble) {
  const bool does_harm = tuned.cross_validated < tuned.untuned;
  if (does_harm) warn("cross-validation finds that these rules lower the score on images that they were not tuned on");
  if (!options.out.empty()) return options.out;
  fs::path file = default_rules_file(ensemble);
  if (!does_harm) return file;
  if (fs::exists(file)) note("the earlier rules in {} stay in use", file);
  return {};
}

}  // namespace

void TuneOptions::declare(Settings& settings) {
  settings.add("metric", metric, "NAME", "the score to raise (default: steel_score with several labels, or miou)");
  settings.add("thresholds", thresholds, "P,...", "the thresholds to try");
  settings.add("min-components", min_components, "AREA,...", "the smallest components to try, in pixels");
  settings.add("min-totals", min_totals, "AREA,...", "the smallest total areas to try, in pixels");
  settings.add("out", out, "FILE", "write the rules here, not beside the model where eval and predict find them");
  trial.declare(settings);
}

Tuning tune(const TuneOptions& options) {
  check_options(options);
  require(options.out.empty() || !fs::exists(options.out) || is_rules_file(options.out),
          "{} exists and holds something other than rules; choose another --out", options.out);
  const Trial trial = options.trial.open();
  const std::vector<int>& indices = trial.selection.indices;
  require(std::ranges::none_of(indices, [&](int index) { return trial.data.samples()[index].given_split == "test"; }),
          "these are test images, and rules tuned on them would make the test score meaningless");
  if (trial.selection.split == "train") warn("a model is too sure of its training images; tune on val instead");

  Tuning tuning{.classes = trial.ensemble.classes(), .split = trial.selection.split, .images = std::ssize(indices)};
  tuning.metric = options.metric.value_or(default_metric(tuning.classes.multilabel));
  require_metric_for(tuning.metric, tuning.classes.multilabel);
  if (!tuning.classes.multilabel) note("what a rule rejects becomes the class \"{}\"", tuning.classes.names[0]);

  RuleTrials trials(tuning.classes, grid_for(options, trial), tuning.images);
  trial.predict(indices, {.margins = true}, [&](int place, const Tensor&, const Readout& readout, const Tensor& truth) {
    trials.add(place, readout, truth);
  });
  tuning.result = trials.tune(tuning.metric);
  tuning.file = destination_of(tuning.result, options, trial.ensemble);
  if (tuning.file.empty()) return tuning;
  save_rules({.file = tuning.file,
              .rules = tuning.result.rules,
              .images_digest = digest_of(trial.data, indices),
              .tta = options.trial.views.tta},
             trial.ensemble);
  return tuning;
}

}  // namespace kerf
