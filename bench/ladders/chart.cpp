#include "bench/ladders/chart.h"

#include <algorithm>

#include "bench/plot.h"

namespace kerf::ladders {
namespace {

using bench::LogAxis;

constexpr double kRowHeight = 20;
constexpr double kNamesEnd = 140;
constexpr double kBarsEnd = 590;
constexpr double kValuesEnd = 700;
constexpr double kGainsEnd = 785;
constexpr std::string_view kPaleBlue = "#9ec5ee";

LogAxis axis_of_ratios(const ClimbChart& chart) {
  std::vector<double> ratios{1};
  for (const Climb& climb : chart.climbs) {
    for (const Bar& bar : climb.bars) ratios.push_back(bar.value / climb.least);
  }
  LogAxis axis(ratios, kNamesEnd + 10, kBarsEnd);
  if (std::ranges::min(ratios) == 1) axis.first = 0;
  return axis;
}

Html text_ending_at(double x, double y, std::string_view text) {
  return markup("<text x='{}' y='{}' text-anchor='end'>{}</text>", x, y, text);
}

std::string amount(double value, const std::string& unit) { return fmt::format("{:.1f} {}", value, unit); }

Html draw_bar(const LogAxis& x, double ratio, double y, std::string_view color) {
  return markup("<path d='M{:.1f} {}H{:.1f}' stroke='{}' stroke-width='13'/>", x(1), y - 4.5, x(ratio), color);
}

// Its title stands at `y`, and each bar a row lower.
Html draw_climb(const Climb& climb, const std::string& unit, const LogAxis& x, double y) {
  Html shapes = markup("<text x='15' y='{}' text-anchor='start' font-weight='bold'>{}</text>", y, climb.title);
  shapes += text_ending_at(kValuesEnd, y, "least: " + amount(climb.least, unit));
  shapes += bench::draw_decades(x, y + 6, y + 6 + kRowHeight * climb.bars.size());
  const Bar* previous = nullptr;
  for (const Bar& bar : climb.bars) {
    y += kRowHeight;
    const std::string_view color = bar.is_baseline ? bench::kNvidiaColor : bar.part ? kPaleBlue : bench::kOwnColor;
    shapes += text_ending_at(kNamesEnd, y, bar.name);
    shapes += draw_bar(x, bar.value / climb.least, y, color);
    if (bar.part) shapes += draw_bar(x, *bar.part / climb.least, y, bench::kOwnColor);
    shapes += text_ending_at(kValuesEnd, y, amount(bar.value, unit));
    if (previous != nullptr && !bar.is_baseline) {
      shapes += text_ending_at(kGainsEnd, y, fmt::format("gain {:.2f}", previous->value / bar.value));
    }
    if (!bar.is_baseline) previous = &bar;
    shapes += markup("\n");
  }
  return shapes;
}

}  // namespace

std::string draw(const ClimbChart& chart) {
  const LogAxis x = axis_of_ratios(chart);
  Html shapes = markup("<text x='400' y='22'>{}</text>\n", chart.caption);
  double y = 54;
  for (const Climb& climb : chart.climbs) {
    shapes += draw_climb(climb, chart.unit, x, y);
    y += kRowHeight * (climb.bars.size() + 1.5);
  }
  shapes += bench::label_decades(x, y - 6);
  shapes += markup("<text x='{}' y='{}'>times the least</text>\n", (x.from + x.to) / 2, y + 14);
  return bench::svg_file(y + 28, shapes);
}

}  // namespace kerf::ladders
