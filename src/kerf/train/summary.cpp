#include "kerf/train/summary.h"

#include "kerf/base/json.h"
#include "kerf/base/version.h"
#include "kerf/models/model_spec.h"

namespace kerf {
namespace {

using Json = nlohmann::ordered_json;

Json to_object(const TrainSummary& summary) {
  Json object{{"best_epoch", summary.best_epoch},
              {"best_score", summary.best_score ? Json(*summary.best_score) : Json()},
              {"score", to_text(summary.metric)},
              {"steps", summary.steps},
              {"images_per_s", summary.images_per_s},
              {"device", describe(summary.compute.device)},
              {"precision", name_of(summary.compute.dtype)},
              {"version", kVersion},
              {"format", kFormatVersion}};
  for (const auto& [name, figure] : summary.figures) object[name] = figure;
  return object;
}

}  // namespace

std::string TrainSummary::text() const {
  if (!outcome.empty()) return fmt::format("{}; the result is in {}", outcome, run);
  if (!best_score)
    return fmt::format("trained {} epoch(s), with no validation score; the model is in {}", best_epoch, run);
  return fmt::format("best validation {} {:.4f}, at epoch {}; the model is in {}", to_text(metric), *best_score,
                     best_epoch, run);
}

std::string TrainSummary::json() const { return json_text(to_object(*this), 2); }

std::string as_json(std::span<const TrainSummary> summaries) {
  Json runs = Json::object();
  for (const TrainSummary& summary : summaries) runs[summary.run.string()] = to_object(summary);
  return json_text(Json{{"runs", runs}}, 2);
}

}  // namespace kerf
