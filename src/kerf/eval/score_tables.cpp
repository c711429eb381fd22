#include "kerf/eval/score_tables.h"

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/data/csv.h"

namespace kerf {
namespace {

constexpr std::string_view kScoresHeader = "image,subset,miou,accuracy";

}  // namespace

Table class_table(const Scores& scores) {
  Table table{.header = {"class", "IoU", "Dice", "precision", "recall", "per-image IoU", "images", "pixels"}};
  for (int index = 0; index < scores.classes.size(); ++index) {
    const ClassSums& sums = scores.per_class[index];
    table.rows.push_back({scores.classes.names[index], format_score(sums.pooled.iou()),
                          format_score(sums.pooled.dice()), format_score(sums.pooled.precision()),
                          format_score(sums.pooled.recall()), format_score(sums.image_iou.value()),
                          fmt::to_string(sums.images()), fmt::to_string(sums.pooled.truth)});
  }
  return table;
}

Table metric_table(const Scores& scores) {
  Table table{.header = {"score", "meaning", "value"}, .text_columns = 2};
  for (const Metric metric : metrics_for(scores.classes.multilabel)) {
    table.rows.push_back({to_text(metric), std::string(describe(metric)), format_score(scores[metric])});
  }
  return table;
}

Table steel_table(const Scores& scores) {
  const SteelScore own = scores.steel();
  const SteelScore empty = scores.steel_of_empty_masks();
  const auto row = [&](const char* name, auto figure) {
    return Table::Row{name, format_score(std::invoke(figure, own)), format_score(std::invoke(figure, empty))};
  };
  return {.header = {"over (image, class) pairs", "predicted", "all empty"},
          .rows = {row("foreground Dice (x 0.7)", &SteelScore::foreground_dice),
                   row("false-positive score (x 0.2)", &SteelScore::false_positive_score),
                   row("empty accuracy (x 0.1)", &SteelScore::empty_accuracy), row("steel score", &SteelScore::score),
                   row("naive Dice", &SteelScore::naive_dice)}};
}

Table subset_table(const ScoreSheet& sheet) {
  std::vector<Metric> metrics{Metric::miou, Metric::image_miou, Metric::pixel_accuracy};
  if (sheet.scores.classes.multilabel) metrics.push_back(Metric::steel_score);
  Table table{.header = {"subset", "images"}};
  for (const Metric metric : metrics) table.header.push_back(to_text(metric));
  for (const auto& [name, scores] : sheet.subsets) {
    Table::Row row{name, fmt::to_string(scores.images)};
    for (const Metric metric : metrics) row.push_back(format_score(scores[metric]));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Table quartile_table(const std::vector<EntropyQuartile>& quartiles) {
  constexpr std::array kNames{"surest", "second", "third", "least sure"};
  Table table{.header = {"quarter of the pixels", "entropy up to", "error rate"}};
  for (size_t part = 0; part < quartiles.size(); ++part) {
    table.rows.push_back(
        {kNames.at(part), fmt::format("{:.3g}", quartiles[part].up_to), format_score(quartiles[part].error_rate)});
  }
  return table;
}

Table rule_table(const Rules& rules, const ClassList& classes) {
  Table table{.header = {"class", "threshold", "smallest component", "smallest total"}};
  for (int index = first_ruled_class(classes.labelling()); index < classes.size(); ++index) {
    const Rule& rule = rules[index];
    table.rows.push_back({classes.names[index], fmt::to_string(rule.threshold), fmt::to_string(rule.min_component),
                          fmt::to_string(rule.min_total)});
  }
  return table;
}

Table gain_table(const TunedRules& tuned, Metric metric) {
  const auto row = [&](const char* name, Score score) {
    return Table::Row{name, format_score(score),
                      score && tuned.untuned ? fmt::format("{:+.4f}", *score - *tuned.untuned) : "-"};
  };
  return {.header = {"", to_text(metric), "gain"},
          .rows = {{"without rules", format_score(tuned.untuned)},
                   row("on the images they were tuned on", tuned.in_sample),
                   row("cross-validated, as on new images", tuned.cross_validated)}};
}

std::string as_text(const ScoreSheet& sheet) {
  std::string text = class_table(sheet.scores).text() + '\n' + metric_table(sheet.scores).text();
  if (sheet.scores.classes.multilabel) text += '\n' + steel_table(sheet.scores).text();
  if (!sheet.subsets.empty()) text += '\n' + subset_table(sheet).text();
  return text;
}

void check_scores_file(const fs::path& file) {
  require(!fs::exists(file) || fs::is_empty(file) || read_file(file).starts_with(kScoresHeader),
          "{} holds something other than scores; choose another --csv", file);
}

void save_image_scores(const fs::path& file, const ScoreSheet& sheet) {
  check_scores_file(file);
  const auto number = [](Score score) { return score ? fmt::to_string(*score) : ""; };
  const ClassList& classes = sheet.tally.classes;
  std::string text(kScoresHeader);
  for (const std::string& name : classes.names) {
    for (const char* figure : {"iou_", "truth_", "predicted_", "both_"}) text += ',' + csv_cell(figure + name);
  }
  for (size_t index = 0; index < sheet.tally.images.size(); ++index) {
    const ImageCounts& image = sheet.tally.images[index];
    text += fmt::format("\n{},{},{},{}", csv_cell(image.name),
                        sheet.subsets.empty() ? "" : csv_cell(sheet.image_subsets[index]), number(image.miou()),
                        number(image.accuracy(classes.multilabel)));
    for (const Overlap& overlap : image.classes) {
      text += fmt::format(",{},{},{},{}", number(overlap.iou()), overlap.truth, overlap.predicted, overlap.both);
    }
  }
  write_file(file, text + '\n');
}

}  // namespace kerf
