// Charts as inline SVG.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/data/image_file.h"
#include "kerf/eval/page/html.h"

namespace kerf {

constexpr Color kChartBlue{47, 126, 216};

struct Series {
  struct Point {
    double x = 0;
    double y = 0;
  };

  std::string name;
  Color color{};
  std::vector<Point> points;  ///< those that are not finite are left out
};

struct LineChart {
  std::string title;
  std::string x_title;
  std::vector<Series> series;
  std::optional<double> marked_x;  ///< gets a dashed line
  bool has_whole_x = false;
};

Html draw(const LineChart& chart);

struct Interval {
  std::string name;
  double centre = 0;
  double half_width = 0;
};

/// One below the other. Dashed lines carry the ends of the highest down past the rest.
Html draw_intervals(const std::vector<Interval>& intervals);

/// A colour swatch and its name, for an element of the class "legend".
Html legend_entry(Color color, std::string_view name);

}  // namespace kerf
