#include "kerf/eval/ensemble.h"

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/data/image_format.h"
#include "kerf/models/model.h"

namespace kerf {
namespace {

using Models = std::vector<std::shared_ptr<const Model>>;

std::string describe_task(const ModelSpec& spec) {
  return fmt::format("{} of ({}) from {} channel(s) of {}", spec.multilabel ? "any" : "one",
                     fmt::join(spec.classes, ", "), spec.channels(), name_of(spec.image_dtype));
}

Models load_models(const std::vector<fs::path>& runs, Compute compute) {
  require<UsageError>(!runs.empty(), "expected a run, or a model file");
  Models models;
  for (const fs::path& run : runs) {
    models.push_back(std::make_shared<const Model>(Model::load(run, compute)));
    const std::string first = describe_task(models.front()->spec());
    const std::string own = describe_task(models.back()->spec());
    require(own == first, "{} and {} cannot form an ensemble: the first predicts {}, and the second {}", runs.front(),
            run, first, own);
  }
  return models;
}

Predictor joint_predictor(const Models& models, ViewOptions views) {
  std::vector<Member> members;
  for (const std::shared_ptr<const Model>& model : models) {
    members.push_back({.logits = [model](const Tensor& images) { return model->logits(images); },
                       .size = model->spec().size,
                       .shrink = model->spec().shrink});
  }
  const Model& first = *models.front();
  return {std::move(members), {first.spec().classes, first.spec().multilabel}, first.compute().device, views};
}

}  // namespace

Predictor predictor_of(const Model& model) {
  const std::shared_ptr<const Model> borrowed(std::shared_ptr<void>(), &model);
  return joint_predictor({borrowed}, {});
}

Ensemble::Ensemble(const Models& models, const std::vector<fs::path>& runs, ViewOptions views)
    : spec_(models.front()->spec()), predictor_(joint_predictor(models, views)) {
  for (size_t index = 0; index < runs.size(); ++index) runs_.emplace_back(runs[index], models[index]->spec());
}

Ensemble::Ensemble(const std::vector<fs::path>& runs, Compute compute, ViewOptions views)
    : Ensemble(load_models(runs, compute), runs, views) {}

Ensemble::Ensemble(Model model, const std::string& name, ViewOptions views)
    : Ensemble(Models{std::make_shared<const Model>(std::move(model))}, {}, views) {
  runs_.emplace_back().name = name;
}

std::string Ensemble::fingerprint() const {
  uint64_t sum = 0;
  for (const StoredRun& run : runs_) {
    require(!run.model_file.empty(), "rules are for kerf's own models, and {} is not one", run.name);
    sum += std::hash<std::string>()(read_file(run.model_file));
  }
  return fmt::format("{:016x}", sum);
}

Tensor Ensemble::input(const Tensor& picture, const fs::path& path) const {
  return to_format(picture, {.channels = spec_.channels(), .dtype = spec_.image_dtype}, path);
}

}  // namespace kerf
