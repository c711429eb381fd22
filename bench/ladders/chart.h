#pragma once

#include <optional>
#include <string>
#include <vector>

namespace kerf::ladders {

struct Bar {
  std::string name;
  double value;
  std::optional<double> part;  ///< of the value, drawn darker
  bool is_baseline = false;    ///< another library's, and so no rung
};

struct Climb {
  std::string title;
  double least;
  std::vector<Bar> bars;
};

struct ClimbChart {
  std::string caption;
  std::string unit;  ///< of the values
  std::vector<Climb> climbs;
};

/// An SVG file. Each bar reaches from its ladder's least to its value, on one logarithmic scale of their ratio, and
/// says what it gains on the rung before.
std::string draw(const ClimbChart& chart);

}  // namespace kerf::ladders
