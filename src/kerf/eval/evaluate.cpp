#include "kerf/eval/evaluate.h"

#include <mutex>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/run_files.h"
#include "kerf/eval/report.h"
#include "kerf/eval/rule_search.h"
#include "kerf/eval/validator.h"

namespace kerf {
namespace {

/// Whether a pixel's class is decided against "nothing", so that a threshold has a meaning.
bool has_background(const Dataset& data) {
  if (data.multilabel()) return true;
  int64_t background = 0;
  int64_t labelled = 0;
  for (const Sample& sample : data.samples()) {
    background += sample.pixels[0];
    labelled += sample.size.area() - sample.void_pixels;
  }
  return data.classes().size() == 2 || 2 * background > labelled;
}

RuleGrid sweep_grid() {
  constexpr int kSteps = 20;
  RuleGrid grid;
  for (int step = 1; step < kSteps; ++step) grid.thresholds.push_back(static_cast<double>(step) / kSteps);
  return grid;
}

/// Here the data says what the classes are.
Trial open_foreign(const ForeignModel& foreign, const TrialOptions& options) {
  const Dataset data = Dataset::open(options.data.path, options.data.applied_to({}));
  data.announce();
  const Ensemble model = foreign.load(classes_of(data), options.compute.resolve(), options.views);
  return {.ensemble = model, .data = data, .selection = select_images(data, model.runs(), options.data)};
}

void refresh_report(const Trial& trial, const Evaluation& evaluation) {
  try {
    write_report(trial, evaluation);
  } catch (const Error& error) {  // such as a run on a read-only disk, whose scores are no less true
    warn("the report was not refreshed: {}", error.what());
  }
}

}  // namespace

bool Trial::is_tuned_in_sample() const { return rules && rules->images_digest == digest_of(data, selection.indices); }

void Trial::predict(const std::vector<int>& indices, Wanted wanted, const Use& use) const {
  PredictionJob job{.count = static_cast<int>(indices.size()), .wanted = wanted};
  if (rules) job.rules = rules->rules;
  job.load = [&](int place) { return ensemble.input(data.image(indices[place]), data.samples()[indices[place]].path); };
  job.use = [&](int place, const Tensor& image, const Readout& readout) {
    use(place, image, readout, data.mask(indices[place]));
  };
  predict_each(ensemble.predictor(), job);
}

void TrialOptions::declare(Settings& settings) {
  views.declare(settings);
  compute.declare(settings);
  data.declare(settings);
}

void TrialOptions::set_paths(std::vector<fs::path> paths) {
  runs = std::move(paths);
  if (runs.size() < 2 || fs::exists(runs.back() / run_files::kBest) || runs.back().extension() == ".safetensors")
    return;
  data.path = runs.back();
  runs.pop_back();
}

Trial TrialOptions::open() const {
  Ensemble ensemble(runs, compute.resolve(), views);
  Dataset dataset = open_data(ensemble.runs().front(), ensemble.classes(), data);
  Selection selection = select_images(dataset, ensemble.runs(), data);
  return {.ensemble = std::move(ensemble),
          .data = std::move(dataset),
          .selection = std::move(selection),
          .source = data.path};
}

Evaluation evaluate(const Trial& trial, const Breakdown& breakdown) {
  const std::vector<int>& indices = trial.selection.indices;
  const bool sweeps = has_background(trial.data);
  Scorer scorer(trial.data, indices, breakdown);
  RuleTrials thresholds(trial.ensemble.classes(), sweep_grid(), std::ssize(indices));
  EntropyHistogram entropy;
  std::mutex entropy_mutex;
  trial.predict(indices, {.entropy = true, .margins = sweeps},
                [&](int place, const Tensor&, const Readout& readout, const Tensor& truth) {
                  scorer.add(place, readout.labels, truth);
                  if (sweeps) thresholds.add(place, readout, truth);
                  EntropyHistogram own;
                  own.add(readout, truth);
                  const std::scoped_lock lock(entropy_mutex);
                  entropy.add(own);
                });

  Evaluation evaluation{.split = trial.selection.split,
                        .rules_file = trial.rules ? trial.rules->file : "",
                        .sheet = scorer.sheet(),
                        .quartiles = entropy.quartiles()};
  if (!sweeps) return evaluation;
  for (const double threshold : thresholds.grid().thresholds) {
    evaluation.sweep.emplace_back(threshold, thresholds.scores(Rules(trial.data.classes().size(), {threshold})));
  }
  return evaluation;
}

void EvalOptions::declare(Settings& settings) {
  breakdown.declare(settings);
  declare_rules_choice(settings, rules);
  foreign.declare(settings);
  trial.declare(settings);
}

Evaluation evaluate(const EvalOptions& options) {
  Trial trial = options.foreign.replaces(options.trial.runs) ? open_foreign(options.foreign, options.trial)
                                                             : options.trial.open();
  trial.rules = find_rules(trial.ensemble, options.rules);
  if (trial.is_tuned_in_sample()) warn("the rules were tuned on these very images, so the scores flatter them");
  Evaluation evaluation = evaluate(trial, options.breakdown);
  const std::vector<StoredRun>& runs = trial.ensemble.runs();
  if (runs.size() == 1 && runs[0].is_run && fs::is_directory(runs[0].name) && !options.breakdown.changes_classes()) {
    refresh_report(trial, evaluation);
  }
  return evaluation;
}

}  // namespace kerf
