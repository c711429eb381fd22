#include "bench/plot.h"

#include <algorithm>
#include <cmath>

namespace kerf::bench {

LogAxis::LogAxis(const std::vector<double>& values, double start, double end)
    : first(static_cast<int>(std::ceil(std::log10(std::ranges::min(values)))) - 1),
      last(static_cast<int>(std::floor(std::log10(std::ranges::max(values)))) + 1),
      from(start),
      to(end) {}

double LogAxis::operator()(double value) const {
  return std::lerp(from, to, (std::log10(value) - first) / (last - first));
}

Html draw_decades(const LogAxis& x, double top, double bottom) {
  Html lines;
  for (int decade = x.first; decade <= x.last; ++decade) {
    lines += markup("<path d='M{:.1f} {}V{}' stroke='#ddd'/>\n", x(std::pow(10, decade)), top, bottom);
  }
  return lines;
}

Html label_decades(const LogAxis& x, double y) {
  Html labels;
  for (int decade = x.first; decade <= x.last; ++decade) {
    labels += markup("<text x='{:.1f}' y='{}'>{:g}</text>\n", x(std::pow(10, decade)), y, std::pow(10, decade));
  }
  return labels;
}

std::string svg_file(double height, const Html& shapes) {
  return markup(
             "<svg xmlns='http://www.w3.org/2000/svg' viewBox='0 0 800 {0}' font-family='sans-serif' font-size='13' "
             "text-anchor='middle'>\n<rect width='800' height='{0}' fill='white'/>\n{1}</svg>\n",
             height, shapes)
      .source();
}

}  // namespace kerf::bench
