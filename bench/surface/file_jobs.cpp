#include "kerf/eval/report.h"
#include "kerf/kerf.h"

#include "bench/surface/jobs.h"

namespace kerf::surface {
namespace {

void time_check(const Call& call, const Timer& time) {
  time([&] { check(call.path(0), call.options<CheckOptions>()); });
}

void time_load(const Call& call, const Timer& time) {
  time([&] { Dataset::open(call.path(0), call.options<DataOptions>()); });
}

void time_score(const Call& call, const Timer& time) {
  const SavedMasks masks{.predicted = call.path(0), .truth = call.path(1), .options = call.options<DataOptions>()};
  time([&] { score_saved_masks(masks, {}); });
}

void time_predict(const Call& call, const Timer& time) {
  auto options = call.options<PredictOptions>();
  options.runs = {call.path(0)};
  options.images = call.path(1);
  time([&] { predict(options); });
}

void time_eval(const Call& call, const Timer& time) {
  auto options = call.options<EvalOptions>();
  options.trial.set_paths({call.path(0), call.path(1)});
  time([&] { evaluate(options); });
}

void time_tune(const Call& call, const Timer& time) {
  auto options = call.options<TuneOptions>();
  options.trial.set_paths({call.path(0), call.path(1)});
  time([&] { tune(options); });
}

void time_report(const Call& call, const Timer& time) {
  const Dataset data = Dataset::open(call.path(1), call.options<DataOptions>());
  time([&] { write_report(call.path(0), data, call.compute()); });
}

void time_adapt(const Call& call, const Timer& time) {
  auto options = call.options<AdaptOptions>();
  options.recipe.source = call.path(0);
  options.recipe.images = call.path(1);
  time([&] { adapt(options); });
}

void time_train(const Call& call, const Timer& time) {
  auto options = call.options<TrainOptions>();
  options.recipe.data = call.path(0);
  time([&] { train(options); });
}

}  // namespace

Jobs file_jobs() {
  return {{"check", time_check},     {"load", time_load},   {"score", time_score},
          {"predict", time_predict}, {"eval", time_eval},   {"tune", time_tune},
          {"report", time_report},   {"adapt", time_adapt}, {"train", time_train}};
}

}  // namespace kerf::surface
