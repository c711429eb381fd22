#include "kerf/eval/comparison_views.h"

#include "kerf/base/error.h"
#include "kerf/eval/page/charts.h"

namespace kerf {
namespace {

constexpr double kSignificance = 0.05;
constexpr std::string_view kTitle = "Comparison of runs";
constexpr std::string_view kNoTest = "Tukey's test needs two groups, and a group with several seeds or folds.";

std::string label(size_t group) { return fmt::format("#{}", group + 1); }

std::string format_spread(const Spread& spread) {
  return format_score(spread.mean) + (spread.deviation ? " ± " + format_score(spread.deviation) : "");
}

Table group_table(const Comparison& comparison) {
  Table table{.header = {"group", "settings", "runs", comparison.overall.name + " (mean ± sd)"}, .text_columns = 2};
  for (size_t index = 0; index < comparison.groups.size(); ++index) {
    const RunGroup& group = comparison.groups[index];
    table.rows.push_back(
        {label(index), group.name, fmt::to_string(group.runs.size()), format_spread(comparison.overall.groups[index])});
  }
  return table;
}

Table pair_table(const TukeyTest& test) {
  Table table{.header = {"Tukey's test", "difference", "95% interval", "p", "differ"}};
  for (const TukeyTest::Pair& pair : test.pairs) {
    table.rows.push_back(
        {label(pair.second) + " - " + label(pair.first), fmt::format("{:+.4f}", pair.difference),
         fmt::format("{:+.4f} to {:+.4f}", pair.difference - pair.margin, pair.difference + pair.margin),
         format_score(pair.p), pair.p < kSignificance ? "yes" : "no"});
  }
  return table;
}

/// Such as "#2>#1 #2>#3".
std::string significant_pairs(const Contrast& contrast) {
  if (!contrast.test) return "-";
  std::string text;
  for (const TukeyTest::Pair& pair : contrast.test->pairs) {
    if (pair.p >= kSignificance) continue;
    const auto [better, worse] =
        pair.difference > 0 ? std::pair(pair.second, pair.first) : std::pair(pair.first, pair.second);
    text += fmt::format("{}{}>{}", text.empty() ? "" : " ", label(better), label(worse));
  }
  return text.empty() ? "none" : text;
}

Table contrast_table(std::string title, const std::vector<Contrast>& contrasts) {
  Table table{.header = {std::move(title)}};
  for (size_t group = 0; group < contrasts.front().groups.size(); ++group) table.header.push_back(label(group));
  table.header.emplace_back("differ at 5%");
  for (const Contrast& contrast : contrasts) {
    Table::Row row{contrast.name};
    for (const Spread& spread : contrast.groups) row.push_back(format_spread(spread));
    row.push_back(significant_pairs(contrast));
    table.rows.push_back(std::move(row));
  }
  return table;
}

Html interval_plot(const Contrast& contrast, const std::vector<RunGroup>& groups) {
  if (!contrast.test) return {};
  std::vector<Interval> intervals;
  intervals.reserve(groups.size());
  for (size_t group = 0; group < groups.size(); ++group) {
    intervals.push_back({.name = label(group) + ' ' + groups[group].name,
                         .centre = contrast.test->means[group],
                         .half_width = contrast.test->half_widths[group]});
  }
  return markup("<figure><h3>{}</h3>{}</figure>", contrast.name, draw_intervals(intervals));
}

Html contrasts_body(std::string title, const std::vector<Contrast>& contrasts, const std::vector<RunGroup>& groups) {
  Html plots;
  for (const Contrast& contrast : contrasts) plots += interval_plot(contrast, groups);
  return markup("{}{}", html_table(contrast_table(std::move(title), contrasts)), columns(plots));
}

}  // namespace

std::string as_text(const Comparison& comparison) {
  std::string text = group_table(comparison).text() + '\n';
  text += comparison.overall.test ? pair_table(*comparison.overall.test).text() : fmt::format("{}\n", kNoTest);
  text += '\n' + contrast_table("per-image IoU", comparison.classes).text();
  if (!comparison.subsets.empty()) text += '\n' + contrast_table(comparison.overall.name, comparison.subsets).text();
  return text;
}

void check_page_file(const fs::path& file) {
  if (!fs::exists(file) || fs::is_empty(file)) return;
  require(read_file(file).find(fmt::format("<title>{}<", kTitle)) != std::string::npos,
          "{} holds something other than a comparison; choose another --out", file);
}

void save_page(const fs::path& file, const Comparison& comparison) {
  check_page_file(file);
  Html body = markup("<p>The score is {}. Each group was scored on the same {}.</p>{}", describe(comparison.metric),
                     comparison.image_sets == 1 ? "images" : fmt::format("{} sets of images", comparison.image_sets),
                     html_table(group_table(comparison)));
  if (const std::optional<TukeyTest>& test = comparison.overall.test) {
    body += section(
        "Tukey's test",
        "The plots show each group's distance from the mean of all runs on the same images. Groups whose "
        "intervals do not overlap differ at the 5% level.",
        columns(markup("{}{}", interval_plot(comparison.overall, comparison.groups), html_table(pair_table(*test)))));
  } else {
    body += markup("<p>{}</p>", kNoTest);
  }
  body += section("By class", "Per-image IoU. For the test, each image's mean over all runs is taken away first.",
                  contrasts_body("class", comparison.classes, comparison.groups));
  if (!comparison.subsets.empty()) {
    body += section("By subset", describe(comparison.metric),
                    contrasts_body("subset", comparison.subsets, comparison.groups));
  }
  write_file(file, html_page(kTitle, body));
}

}  // namespace kerf
