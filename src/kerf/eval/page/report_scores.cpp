#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/eval/page/charts.h"
#include "kerf/eval/page/report_sections.h"
#include "kerf/eval/pictures.h"
#include "kerf/eval/score_tables.h"

namespace kerf {
namespace {

/// At most `count` classes, those with the most pixels, in their own order.
std::vector<int> commonest_classes(const Scores& scores, int first, size_t count) {
  std::vector<int> classes(scores.classes.size() - first);
  std::iota(classes.begin(), classes.end(), first);
  std::ranges::sort(classes, {}, [&](int index) { return std::pair(-scores.per_class[index].pooled.truth, index); });
  classes.resize(std::min(classes.size(), count));
  std::ranges::sort(classes);
  return classes;
}

Html confusion_cell(int64_t pixels, int64_t of_class, bool is_right) {
  const double share = ratio(pixels, of_class).value_or(0);
  return markup(R"html(<td title="{} pixels" style="background:rgb({}/{:.2f})">{})html", pixels,
                is_right ? "47 126 216" : "235 64 52", 0.7 * std::sqrt(share),
                share < 0.005 ? "" : fmt::format("{:.0f}", 100 * share));
}

}  // namespace

Html headline(const Trial& trial, const Evaluation& evaluation) {
  const Scores& scores = evaluation.sheet.scores;
  std::vector<Metric> metrics{Metric::miou, Metric::dice, Metric::pixel_accuracy, Metric::image_miou};
  if (scores.classes.multilabel) metrics.insert(metrics.begin(), Metric::steel_score);
  Html cards;
  for (const Metric metric : metrics)
    cards += markup("<div><b>{}</b>{}</div>", format_score(scores[metric]), describe(metric));
  return markup("<p>Scored on {} images: {} of {}{}{}.</p>\n<div class=cards>{}</div>\n", scores.images,
                evaluation.split == "all" ? "all" : fmt::format("the {} split", evaluation.split),
                trial.source.empty() ? "the run's data" : trial.source.native(),
                trial.ensemble.predictor().views().tta ? ", with flips" : "", trial.rules ? ", under tuned rules" : "",
                cards);
}

Html scores_section(const ScoreSheet& sheet) {
  Html tables = html_table(class_table(sheet.scores));
  tables += html_table(metric_table(sheet.scores));
  if (sheet.scores.classes.multilabel) tables += html_table(steel_table(sheet.scores));
  if (!sheet.subsets.empty()) tables += html_table(subset_table(sheet));
  return section(
      "Scores",
      "IoU, Dice, precision and recall pool the pixels of all images. A dash means undefined, as for a class "
      "that is in neither truth nor prediction; means leave such classes out.",
      markup("<div class=tables>{}</div>", tables));
}

Html confusion_section(const Tally& tally) {
  if (tally.confusion.empty()) return {};
  const Scores scores = score(tally);
  const std::vector<int> shown = commonest_classes(scores, 0, 40);
  Html header;
  Html rows;
  for (const int row : shown) {
    header += markup("<th>{}", tally.classes.names[row]);
    rows += markup("\n<tr><th>{}", tally.classes.names[row]);
    for (const int column : shown) {
      rows += confusion_cell(tally.confusion[row * tally.classes.size() + column], scores.per_class[row].pooled.truth,
                             row == column);
    }
  }
  std::string explanation = "Each row is a true class, and gives the percentage of its pixels taken for each column.";
  if (std::ssize(shown) < tally.classes.size())
    explanation += fmt::format(" The {} commonest are shown.", shown.size());
  return section(
      "Confusion", explanation,
      markup("<div class=scroll><table class=matrix><thead><tr><th>{}<tbody>{}</table></div>", header, rows));
}

Html entropy_section(const Evaluation& evaluation) {
  if (evaluation.quartiles.empty()) return {};
  return section("Does it know when it is wrong?",
                 "All pixels, sorted by entropy and cut into quarters. If the errors gather in the last, the entropy "
                 "map shows where to look on images that have no labels.",
                 html_table(quartile_table(evaluation.quartiles)));
}

Html sweep_section(const Trial& trial, const Evaluation& evaluation) {
  const ClassList& classes = trial.ensemble.classes();
  Html body;
  if (!evaluation.sweep.empty()) {
    LineChart by_class{.title = "Pooled Dice", .x_title = "threshold", .marked_x = Rule{}.threshold};
    for (const int index : commonest_classes(evaluation.sheet.scores, first_ruled_class(classes.labelling()), 12)) {
      Series series{.name = classes.names[index], .color = class_color(index, classes.labelling())};
      for (const auto& [threshold, scores] : evaluation.sweep) {
        series.points.push_back({threshold, scores.per_class[index].pooled.dice().value_or(NAN)});
      }
      by_class.series.push_back(std::move(series));
    }
    const Metric metric = default_metric(classes.multilabel);
    Series overall{.name = std::string(describe(metric)), .color = kChartBlue};
    for (const auto& [threshold, scores] : evaluation.sweep)
      overall.points.push_back({threshold, scores[metric].value_or(NAN)});
    const LineChart of_all{
        .title = "All classes", .x_title = "threshold", .series = {overall}, .marked_x = by_class.marked_x};
    body = columns(markup("{}{}", draw(by_class), draw(of_all)));
  }
  if (trial.rules) body += markup("<h3>The tuned rules</h3>{}", html_table(rule_table(trial.rules->rules, classes)));
  if (body.source().empty()) return {};
  return section("Thresholds",
                 "The scores if a pixel needed this probability to count, with no limits on area. “kerf tune” searches "
                 "thresholds and limits for each class.",
                 body);
}

}  // namespace kerf
