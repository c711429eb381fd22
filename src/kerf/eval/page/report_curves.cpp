#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

#include "kerf/base/run_files.h"
#include "kerf/base/text.h"
#include "kerf/data/csv.h"
#include "kerf/eval/page/charts.h"
#include "kerf/eval/page/report_sections.h"

namespace kerf {
namespace {

/// Told apart without telling red from green.
constexpr std::array<Color, 4> kCurveColors{kChartBlue, {235, 130, 30}, {135, 145, 155}, {165, 90, 190}};

double number_in(const CsvRow& row, size_t column) {
  return column < row.cells.size() ? parse_number<double>(row.cells[column]).value_or(NAN) : NAN;
}

std::optional<double> best_epoch(const fs::path& summary) {
  if (!fs::exists(summary)) return std::nullopt;
  const auto json = nlohmann::json::parse(read_file(summary), nullptr, false);
  const auto epoch = json.find("best_epoch");
  return epoch != json.end() && epoch->is_number() ? std::optional(epoch->get<double>()) : std::nullopt;
}

/// The title of the chart that shows a column of metrics.csv; empty for one that tells nothing about learning.
std::string chart_title(const std::string& column) {
  if (column == "seconds" || column == "images_per_s") return "";
  if (column.ends_with("loss")) return "Loss";
  if (column.starts_with("val_")) return "Score";
  return column == "lr" ? "Learning rate" : column;
}

/// Each column against the first.
std::vector<LineChart> charts_of(const std::vector<CsvRow>& rows, std::optional<double> chosen) {
  const std::vector<std::string>& names = rows.front().cells;
  std::vector<LineChart> charts;
  for (size_t column = 1; column < names.size(); ++column) {
    const std::string title = chart_title(names[column]);
    if (title.empty()) continue;
    auto chart = std::ranges::find(charts, title, &LineChart::title);
    if (chart == charts.end()) {
      chart = charts.insert(chart, {.title = title, .x_title = names[0], .marked_x = chosen, .has_whole_x = true});
    }
    Series series{.name = names[column], .color = kCurveColors[chart->series.size() % kCurveColors.size()]};
    for (const CsvRow& row : std::span(rows).subspan(1)) {
      series.points.push_back({number_in(row, 0), number_in(row, column)});
    }
    chart->series.push_back(std::move(series));
  }
  return charts;
}

}  // namespace

Html curves_section(const fs::path& run) {
  const fs::path file = run / run_files::kMetrics;
  const std::vector<CsvRow> rows = fs::exists(file) ? read_csv(file) : std::vector<CsvRow>();
  if (rows.size() < 2) return {};
  const std::optional<double> chosen = best_epoch(run / run_files::kSummary);
  Html charts;
  for (const LineChart& chart : charts_of(rows, chosen)) charts += draw(chart);
  return section("Training",
                 chosen ? fmt::format("The dashed line marks epoch {}, whose weights were kept.", *chosen) : "",
                 columns(charts));
}

}  // namespace kerf
