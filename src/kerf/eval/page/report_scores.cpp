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

/// One figure of the scores, against the threshold.
template <class Figure>
Series over_thresholds(const Evaluation& evaluation, Series series, Figure figure) {
  for (const auto& [threshold, scores] : evaluation.sweep) {
    series.points.push_back({threshold, figure(scores).value_or(NAN)});
  }
  return series;
}

Html sweep_charts(const Evaluation& evaluation, const ClassList& classes) {
  constexpr size_t kMostCurves = 12;
  const Labelling labelling = classes.labelling();
  LineChart by_class{.title = "Pooled Dice", .x_title = "threshold", .marked_x = Rule{}.threshold};
  for (const int index : commonest_classes(evaluation.sheet.scores, first_ruled_class(labelling), kMostCurves)) {
    const auto dice = [&](const Scores& scores) { return scores.per_class[index].pooled.dice(); };
    by_class.series.push_back(over_thresholds(evaluation, {classes.names[index], class_color(index, labelling)}, dice));
  }
  const Metric metric = default_metric(classes.multilabel);
  const Series overall = over_thresholds(evaluation, {std::string(describe(metric)), kChartBlue},
                                         [&](const Scores& scores) { return scores[metric]; });
  const LineChart of_all{
      .title = "All classes", .x_title = "threshold", .series = {overall}, .marked_x = by_class.marked_x};
  return columns(markup("{}{}", draw(by_class), draw(of_all)));
}

/// Which images the scores are of, and whatever makes them look better than they are.
std::string describe_trial(const Trial& trial) {
  const Selection& selection = trial.selection;
  std::string text = fmt::format("Scored on {} images: {} of {}", selection.indices.size(),
                                 selection.split == "all" ? "all" : fmt::format("the {} split", selection.split),
                                 trial.source.empty() ? "the run's data" : trial.source.native());
  if (trial.ensemble.predictor().views().tta) text += ", with flips";
  if (trial.rules)
    text += trial.is_tuned_in_sample() ? ", under rules tuned on these very images" : ", under tuned rules";
  const int64_t learnt = trial.ensemble.runs().front().trained_on.count_learnt(trial.data.samples(), selection.indices);
  return learnt == 0 ? text + '.' : fmt::format("{}. The model was trained on {} of them.", text, learnt);
}

Html score_card(Score score, std::string_view meaning) { return card(format_score(score), meaning); }

}  // namespace

Html headline(const Trial& trial, const Evaluation& evaluation) {
  const Scores& scores = evaluation.sheet.scores;
  Html cards;
  if (scores.classes.multilabel) {
    const double baseline = scores.steel_of_empty_masks().score();
    cards = score_card(scores[Metric::steel_score], fmt::format("steel score; empty masks get {:.2f}", baseline));
  }
  for (const Metric metric : {Metric::miou, Metric::dice, Metric::pixel_accuracy, Metric::image_miou}) {
    cards += score_card(scores[metric], describe(metric));
  }
  return markup("<p>{}</p>\n<div class=cards>{}</div>\n", describe_trial(trial), cards);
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
  Html body = evaluation.sweep.empty() ? Html() : sweep_charts(evaluation, classes);
  if (trial.rules) body += markup("<h3>The tuned rules</h3>{}", html_table(rule_table(trial.rules->rules, classes)));
  if (body.source().empty()) return {};
  return section("Thresholds",
                 "The scores if a pixel needed this probability to count, with no limits on area. “kerf tune” searches "
                 "thresholds and limits for each class.",
                 body);
}

}  // namespace kerf
