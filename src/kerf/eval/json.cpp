#include "kerf/eval/json.h"

#include "kerf/base/json.h"

namespace kerf {
namespace {

using Json = nlohmann::ordered_json;

Json json_of(Score score) { return score ? Json(*score) : Json(); }
Json json_of(const fs::path& file) { return file.empty() ? Json() : Json(file.native()); }

Json json_of(const SteelScore& steel) {
  return {{"steel_score", steel.score()},
          {"foreground_dice", steel.foreground_dice},
          {"false_positive_score", steel.false_positive_score},
          {"empty_accuracy", steel.empty_accuracy},
          {"naive_dice", json_of(steel.naive_dice)}};
}

Json json_of(const Scores& scores) {
  Json json{{"images", scores.images}, {"classes", scores.classes.names}};
  for (const Metric metric : metrics_for(scores.classes.multilabel)) json[to_text(metric)] = json_of(scores[metric]);
  if (scores.classes.multilabel) {
    json.update(json_of(scores.steel()));
    json["all_empty"] = json_of(scores.steel_of_empty_masks());
  }
  for (const ClassSums& sums : scores.per_class) {
    json["iou"].push_back(json_of(sums.pooled.iou()));
    json["class_dice"].push_back(json_of(sums.pooled.dice()));
    json["precision"].push_back(json_of(sums.pooled.precision()));
    json["recall"].push_back(json_of(sums.pooled.recall()));
    json["image_iou"].push_back(json_of(sums.image_iou.value()));
    json["pixels"].push_back(sums.pooled.truth);
  }
  return json;
}

Json json_of(const ScoreSheet& sheet) {
  Json json = json_of(sheet.scores);
  const std::vector<int64_t>& cells = sheet.tally.confusion;
  for (auto row = cells.begin(); row != cells.end(); row += sheet.tally.classes.size()) {
    json["confusion"].push_back(std::vector(row, row + sheet.tally.classes.size()));
  }
  for (const auto& [name, scores] : sheet.subsets) json["subsets"][name] = json_of(scores);
  return json;
}

Json json_of(const Contrast& contrast) {
  Json json{{"name", contrast.name}};
  for (const Spread& spread : contrast.groups) {
    json["mean"].push_back(json_of(spread.mean));
    json["deviation"].push_back(json_of(spread.deviation));
  }
  Json& tukey = json["tukey"];
  if (!contrast.test) return json;
  tukey = {{"degrees_of_freedom", contrast.test->freedom},
           {"centred_mean", contrast.test->means},
           {"half_width", contrast.test->half_widths}};
  for (const TukeyTest::Pair& pair : contrast.test->pairs) {
    tukey["pairs"].push_back({{"first", pair.first},
                              {"second", pair.second},
                              {"difference", pair.difference},
                              {"margin", pair.margin},
                              {"p", pair.p}});
  }
  return json;
}

}  // namespace

std::string as_json(const ScoreSheet& sheet) { return json_text(json_of(sheet)); }

std::string as_json(const Evaluation& evaluation) {
  Json json{{"split", evaluation.split}, {"rules", json_of(evaluation.rules_file)}};
  json.update(json_of(evaluation.sheet));
  for (const EntropyQuartile& quartile : evaluation.quartiles) {
    json["entropy_quartiles"].push_back({{"up_to", quartile.up_to}, {"error_rate", quartile.error_rate}});
  }
  return json_text(json);
}

std::string as_json(const Tuning& tuning) {
  Json json{{"file", json_of(tuning.file)},
            {"split", tuning.split},
            {"images", tuning.images},
            {"classes", tuning.classes.names},
            {"metric", to_text(tuning.metric)},
            {"untuned", json_of(tuning.result.untuned)},
            {"in_sample", json_of(tuning.result.in_sample)},
            {"cross_validated", json_of(tuning.result.cross_validated)}};
  for (const Rule& rule : tuning.result.rules) {
    json["threshold"].push_back(rule.threshold);
    json["min_component"].push_back(rule.min_component);
    json["min_total"].push_back(rule.min_total);
  }
  return json_text(json);
}

std::string as_json(const Predictions& predictions) {
  return json_text(
      {{"images", predictions.images}, {"rules", json_of(predictions.rules_file)}, {"seconds", predictions.seconds}});
}

std::string as_json(const Comparison& comparison) {
  Json json{{"metric", to_text(comparison.metric)}, {"image_sets", comparison.image_sets}};
  for (const RunGroup& group : comparison.groups) {
    json["groups"].push_back(
        {{"name", group.name}, {"runs", std::vector<std::string>(group.runs.begin(), group.runs.end())}});
  }
  json["overall"] = json_of(comparison.overall);
  for (const Contrast& contrast : comparison.classes) json["classes"].push_back(json_of(contrast));
  for (const Contrast& contrast : comparison.subsets) json["subsets"].push_back(json_of(contrast));
  return json_text(json);
}

}  // namespace kerf
