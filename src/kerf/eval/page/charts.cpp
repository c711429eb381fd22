#include "kerf/eval/page/charts.h"

#include <algorithm>
#include <cmath>

#include "kerf/data/colors.h"

namespace kerf {
namespace {

constexpr double kWidth = 420;
constexpr double kRight = kWidth - 18;

/// Maps values to pixels, between round numbers that enclose them.
class Axis {
 public:
  Axis(const std::vector<double>& values, double first_pixel, double last_pixel, double least_step = 0)
      : first_pixel_(first_pixel), last_pixel_(last_pixel) {
    const auto [low, high] = std::ranges::minmax(values);
    const double rough_step = std::max((high > low ? high - low : std::max(std::abs(high), 1.0)) / 6, least_step);
    const double decade = std::pow(10, std::floor(std::log10(rough_step)));
    for (const int multiple : {10, 5, 2, 1}) {
      if (multiple * decade >= rough_step) step_ = multiple * decade;
    }
    first_tick_ = std::floor(low / step_);
    steps_ = std::max(static_cast<int>(std::ceil(high / step_) - first_tick_), 1);
  }

  double operator()(double value) const {
    return std::lerp(first_pixel_, last_pixel_, (value / step_ - first_tick_) / steps_);
  }

  std::vector<double> ticks() const {
    std::vector<double> ticks(steps_ + 1);
    for (int index = 0; index <= steps_; ++index) ticks[index] = (first_tick_ + index) * step_;
    return ticks;
  }

 private:
  double first_pixel_;
  double last_pixel_;
  double step_ = 1;
  double first_tick_ = 0;  ///< in steps
  int steps_ = 1;
};

Html vertical_line(std::string_view style, double x, double top, double bottom) {
  return markup(R"(<path class={} d="M{:.1f} {}V{}"/>)", style, x, top, bottom);
}

Html horizontal_scale(const Axis& x, double top, double bottom) {
  Html scale;
  for (const double tick : x.ticks()) {
    scale += vertical_line("rule", x(tick), top, bottom);
    scale += markup("<text x={:.1f} y={} text-anchor=middle>{:g}</text>", x(tick), bottom + 16, tick);
  }
  return scale;
}

Html vertical_scale(const Axis& y, double left) {
  Html scale;
  for (const double tick : y.ticks()) {
    scale += markup(R"(<path class=rule d="M{} {:.1f}H{}"/>)", left, y(tick), kRight);
    scale += markup("<text x={} y={:.1f} text-anchor=end>{:g}</text>", left - 6, y(tick) + 4, tick);
  }
  return scale;
}

Html dot(double x, double y, double radius, std::string_view color) {
  return markup(R"(<circle cx={:.1f} cy={:.1f} r={} fill="{}"/>)", x, y, radius, color);
}

Html curve(const Series& series, const Axis& x, const Axis& y) {
  constexpr size_t kMostDots = 30;
  const std::string color = color_text(series.color);
  Html corners;
  Html dots;
  for (const Series::Point& point : series.points) {
    corners += markup("{:.1f},{:.1f} ", x(point.x), y(point.y));
    if (series.points.size() <= kMostDots) dots += dot(x(point.x), y(point.y), 2.5, color);
  }
  return markup(R"(<polyline points="{}" fill=none stroke="{}" stroke-width=2 />{})", corners, color, dots);
}

Html svg(double height, const Html& shapes) {
  return markup(R"(<svg viewBox="0 0 {} {}" role=img>{}</svg>)", kWidth, height, shapes);
}

}  // namespace

Html draw(const LineChart& chart) {
  constexpr double kLeft = 48;
  constexpr double kTop = 10;
  constexpr double kBottom = 210;

  std::vector<Series> drawn = chart.series;
  std::vector<double> xs;
  std::vector<double> ys;
  for (Series& series : drawn) {
    std::erase_if(series.points, [](Series::Point point) { return !std::isfinite(point.x + point.y); });
    for (const Series::Point& point : series.points) {
      xs.push_back(point.x);
      ys.push_back(point.y);
    }
  }
  if (xs.empty()) return {};

  const Axis x(xs, kLeft, kRight, chart.has_whole_x ? 1 : 0);
  const Axis y(ys, kBottom, kTop);
  Html shapes = horizontal_scale(x, kTop, kBottom);
  shapes += vertical_scale(y, kLeft);
  shapes += markup("<text x={} y={} text-anchor=middle>{}</text>", (kLeft + kRight) / 2, kBottom + 32, chart.x_title);
  if (chart.marked_x) shapes += vertical_line("mark", x(*chart.marked_x), kTop, kBottom);
  Html legend;
  for (const Series& series : drawn) {
    if (series.points.empty()) continue;
    shapes += curve(series, x, y);
    legend += legend_entry(series.color, series.name);
  }
  return markup("<figure><h3>{}</h3>{}<div class=legend>{}</div></figure>\n", chart.title, svg(kBottom + 38, shapes),
                legend);
}

Html draw_intervals(const std::vector<Interval>& intervals) {
  constexpr double kLeft = 18;
  constexpr double kRowHeight = 38;
  const std::string blue = color_text(kChartBlue);

  std::vector<double> ends;
  for (const Interval& interval : intervals) {
    ends.insert(ends.end(), {interval.centre - interval.half_width, interval.centre + interval.half_width});
  }
  const Axis x(ends, kLeft, kRight);
  const double bottom = kRowHeight * intervals.size() + 6;
  Html shapes = horizontal_scale(x, 0, bottom);
  const Interval& best = *std::ranges::max_element(intervals, {}, &Interval::centre);
  for (const int side : {-1, 1}) shapes += vertical_line("mark", x(best.centre + side * best.half_width), 0, bottom);

  double y = 0;
  for (const Interval& interval : intervals) {
    y += kRowHeight;
    shapes += markup("<text x={} y={}>{}</text>", kLeft + 4, y - 20, interval.name);
    shapes += markup(R"(<path d="M{:.1f} {}H{:.1f}" stroke="{}" stroke-width=3 />)",
                     x(interval.centre - interval.half_width), y - 10, x(interval.centre + interval.half_width), blue);
    shapes += dot(x(interval.centre), y - 10, 5, blue);
  }
  return svg(bottom + 22, shapes);
}

Html legend_entry(Color color, std::string_view name) {
  return markup(R"(<span><i style="background:{}"></i>{}</span>)", color_text(color), name);
}

}  // namespace kerf
