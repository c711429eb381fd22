#include <algorithm>
#include <cmath>

#include <nlohmann/json.hpp>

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

/// The columns whose names pass `is_shown`, against the first.
Html chart_of(const std::vector<CsvRow>& rows, LineChart chart, bool (*is_shown)(const std::string&)) {
  const std::vector<std::string>& names = rows.front().cells;
  for (size_t column = 1; column < names.size(); ++column) {
    if (!is_shown(names[column])) continue;
    Series series{.name = names[column], .color = kCurveColors[chart.series.size() % kCurveColors.size()]};
    for (const CsvRow& row : std::span(rows).subspan(1)) {
      series.points.push_back({number_in(row, 0), number_in(row, column)});
    }
    chart.series.push_back(std::move(series));
  }
  return draw(chart);
}

bool is_loss(const std::string& name) { return name.ends_with("loss"); }
bool is_score(const std::string& name) { return name.starts_with("val_") && !is_loss(name); }
bool is_rate(const std::string& name) { return name == "lr"; }

}  // namespace

Html curves_section(const fs::path& run) {
  const fs::path file = run / "metrics.csv";
  const std::vector<CsvRow> rows = fs::exists(file) ? read_csv(file) : std::vector<CsvRow>();
  if (rows.size() < 2) return {};
  const std::optional<double> chosen = best_epoch(run / "summary.json");
  const auto titled = [&](const char* title) {
    return LineChart{.title = title, .x_title = "epoch", .marked_x = chosen, .has_whole_x = true};
  };
  const Html charts =
      markup("{}{}{}", chart_of(rows, titled("Loss"), is_loss), chart_of(rows, titled("Score"), is_score),
             chart_of(rows, titled("Learning rate"), is_rate));
  return section("Training",
                 chosen ? fmt::format("The dashed line marks epoch {}, whose weights were kept.", *chosen) : "",
                 columns(charts));
}

}  // namespace kerf
