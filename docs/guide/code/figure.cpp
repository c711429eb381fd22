#include "figure.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kerf/data/colors.h"

namespace kerf::guide {
namespace {

constexpr double kPanelSide = 144;
constexpr double kNumberSide = 30;
constexpr double kLineHeight = 20;
// Pictures are drawn in few colours, with one path for each, which keeps the files small.
constexpr int kHeatLevels = 16;
constexpr int kGreyStep = 8;

std::vector<Color> heat_colors(const Plane& plane, float peak) {
  std::vector<Color> colors;
  for (const float value : plane.values) {
    const float strength = peak > 0 ? std::ceil(std::min(std::abs(value) / peak, 1.f) * kHeatLevels - 0.01f) : 0;
    Color color = value > 0 ? Figure::kOrange : Figure::kBlue;
    for (uint8_t& part : color) part = static_cast<uint8_t>(std::lerp(255.f, float(part), strength / kHeatLevels));
    colors.push_back(color);
  }
  return colors;
}

}  // namespace

Plane Plane::of(const Tensor& map, int channel) {
  const Nhwc shape = map.nhwc();
  Plane plane{shape.size()};
  for (int pixel = 0; pixel < shape.size().area(); ++pixel) {
    plane.values.push_back(map.data<float>()[pixel * shape.c + channel]);
  }
  return plane;
}

float Plane::peak() const { return std::max(std::ranges::max(values), -std::ranges::min(values)); }

Plane Plane::rounded() const {
  Plane whole = *this;
  for (float& value : whole.values) value = static_cast<float>(std::lround(value));
  return whole;
}

void Figure::add_picture(const std::string& caption, const Tensor& pixels) {
  const Size size = pixels.nhwc().size();
  const uint8_t* next = pixels.data<uint8_t>();
  std::vector<Color> colors(size.area());
  for (Color& color : colors) {
    for (uint8_t& part : color) part = *next++ / kGreyStep * kGreyStep;
  }
  add_cells(size, colors, kPanelSide / size.width);
  end_panel(caption, size, kPanelSide / size.width);
}

void Figure::add_heat(const std::string& caption, const Plane& plane, float peak) {
  add_cells(plane.size, heat_colors(plane, peak), kPanelSide / plane.size.width);
  end_panel(caption, plane.size, kPanelSide / plane.size.width);
}

void Figure::add_numbers(const std::string& caption, const Plane& plane) {
  add_cells(plane.size, heat_colors(plane, 1.5f * plane.peak()), kNumberSide);  // pale enough to write on
  for (int y = 0; y < plane.size.height; ++y) {
    for (int x = 0; x < plane.size.width; ++x) {
      add_text(left_ + (x + 0.5) * kNumberSide, top_ + (y + 0.66) * kNumberSide, "middle",
               fmt::format("{:.0f}", plane.at(y, x)));
    }
  }
  end_panel(caption, plane.size, kNumberSide);
}

void Figure::add_bars(const std::vector<Bar>& bars, const std::string& unit) {
  constexpr double kStart = 260;
  constexpr double kLongest = 380;
  const double scale = kLongest / std::ranges::max(bars, {}, &Bar::length).length;
  for (const Bar& bar : bars) {
    add_text(kStart - 8, top_ + 13, "end", bar.name);
    shapes_ += fmt::format("<rect x='{}' y='{}' width='{:.1f}' height='16' fill='{}'/>\n", kStart, top_,
                           scale * bar.length, color_text(bar.color));
    add_text(kStart + scale * bar.length + 6, top_ + 13, "start", fmt::format("{:.3g} {}", bar.length, unit));
    top_ += kLineHeight;
  }
  right_ = std::max(right_, kStart + kLongest + 60);
  bottom_ = top_;
  end_row();
}

void Figure::end_row() {
  left_ = kGap;
  top_ = bottom_ + kGap;
}

std::string Figure::svg() const {
  return fmt::format(
      "<svg xmlns='http://www.w3.org/2000/svg' width='{0:.0f}' height='{1:.0f}' viewBox='0 0 {0:.0f} {1:.0f}' "
      "font-family='sans-serif' font-size='12'>\n<rect width='100%' height='100%' fill='white'/>\n{2}</svg>\n",
      right_ + kGap, bottom_ + kGap, shapes_);
}

// A run of cells of one colour is a stroke, one cell thick.
void Figure::add_cells(Size size, const std::vector<Color>& colors, double side) {
  std::map<Color, std::string> strokes;
  for (int y = 0; y < size.height; ++y) {
    const Color* row = &colors[y * size.width];
    for (int x = 0, end = 0; x < size.width; x = end) {
      while (end < size.width && row[end] == row[x]) ++end;
      strokes[row[x]] += fmt::format("M{} {}h{}", x, y, end - x);
    }
  }
  shapes_ += fmt::format("<g transform='translate({} {:g}) scale({:g})' shape-rendering='crispEdges'>\n", left_,
                         top_ + side / 2, side);
  for (const auto& [color, path] : strokes) {
    shapes_ += fmt::format("<path stroke='{}' d='{}'/>\n", color_text(color), path);
  }
  shapes_ += "</g>\n";
}

void Figure::add_text(double x, double y, std::string_view anchor, std::string_view text) {
  shapes_ += fmt::format("<text x='{:.0f}' y='{:.0f}' text-anchor='{}'>{}</text>\n", x, y, anchor, text);
}

void Figure::end_panel(const std::string& caption, Size size, double side) {
  const double width = std::round(size.width * side);
  const double height = std::round(size.height * side);
  shapes_ += fmt::format("<rect x='{}' y='{}' width='{}' height='{}' fill='none' stroke='#999'/>\n", left_, top_, width,
                         height);
  add_text(left_, top_ + height + 16, "start", caption);
  right_ = std::max(right_, left_ + std::max(width, kPanelSide));
  bottom_ = std::max(bottom_, top_ + height + kLineHeight);
  left_ += std::max(width, kPanelSide) + kGap;
}

}  // namespace kerf::guide
