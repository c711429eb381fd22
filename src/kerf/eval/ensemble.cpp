#include "kerf/eval/ensemble.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/data/image_format.h"
#include "kerf/models/model.h"

namespace kerf {
namespace {

std::string describe_task(const ModelSpec& spec) {
  return fmt::format("{} of {} from {} channel(s) of {}", spec.multilabel ? "any" : "one", spec.classes,
                     spec.channels(), name_of(spec.image_dtype));
}

/// Also sets `first_spec`.
Predictor load_models(const std::vector<StoredRun>& runs, Compute compute, ViewOptions views, ModelSpec& first_spec) {
  require<UsageError>(!runs.empty(), "expected a run, or a model file");
  std::vector<Member> members;
  for (const StoredRun& run : runs) {
    const auto model = std::make_shared<const Model>(Model::load(run.model_file, compute));
    if (members.empty()) first_spec = model->spec();
    require(describe_task(model->spec()) == describe_task(first_spec),
            "{} and {} cannot form an ensemble: the first predicts {}, and the second {}", runs.front().name, run.name,
            describe_task(first_spec), describe_task(model->spec()));
    members.push_back(
        {.logits = [model](const Tensor& images) { return model->logits(images); }, .size = model->spec().size});
  }
  return {
      std::move(members), {.names = first_spec.classes, .multilabel = first_spec.multilabel}, compute.device, views};
}

}  // namespace

Ensemble::Ensemble(const std::vector<fs::path>& runs, Compute compute, ViewOptions views)
    : runs_(runs.begin(), runs.end()), predictor_(load_models(runs_, compute, views, spec_)) {}

std::string Ensemble::fingerprint() const {
  uint64_t sum = 0;
  for (const StoredRun& run : runs_) sum += std::hash<std::string>()(read_file(run.model_file));
  return fmt::format("{:016x}", sum);
}

Tensor Ensemble::input(const Tensor& picture, const fs::path& path) const {
  const bool fits =
      picture.dtype() == spec_.image_dtype || (picture.dtype() == DType::u8 && spec_.image_dtype == DType::u16);
  require(fits,
          "{} holds samples of {}, but the model was trained on {}, whose range differs. Convert it as the training "
          "images were",
          path, name_of(picture.dtype()), name_of(spec_.image_dtype));
  return to_format(picture, {.channels = spec_.channels(), .dtype = spec_.image_dtype}, path);
}

}  // namespace kerf
