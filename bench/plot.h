// What the benchmarks' plots share. Each is an SVG file, 800 units wide.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/page/html.h"

namespace kerf::bench {

constexpr std::string_view kOwnColor = "#1565c0";
constexpr std::string_view kNvidiaColor = "#e07b00";

/// The whole decades around some values, from `from` to `to` on the page.
struct LogAxis {
  int first;
  int last;
  double from;
  double to;

  LogAxis(const std::vector<double>& values, double start, double end);
  double operator()(double value) const;
};

/// An upright line at each decade of a horizontal axis.
Html draw_decades(const LogAxis& x, double top, double bottom);
Html label_decades(const LogAxis& x, double y);

/// Text is centred, unless it says otherwise.
std::string svg_file(double height, const Html& shapes);

}  // namespace kerf::bench
