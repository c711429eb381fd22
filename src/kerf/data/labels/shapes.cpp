#include "kerf/data/labels/shapes.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/data/row_runs.h"

namespace kerf {
namespace {

struct Corner {
  int64_t x;
  int64_t y;
};

/// Shapes may reach past the border, but the time to trace one must stay in proportion to the image.
void require_near_image(Point point, Size size) {
  const double reach = 4.0 * std::max(size.height, size.width) + 1000;
  require(std::abs(point.x) <= reach && std::abs(point.y) <= reach,
          "the point ({}, {}) lies far outside an image {} wide and {} high", point.x, point.y, size.width,
          size.height);
}

std::vector<Corner> to_grid(std::span<const Point> points, Size size, int scale, double offset) {
  std::vector<Corner> corners;
  for (const Point& point : points) {
    require_near_image(point, size);
    corners.push_back({static_cast<int64_t>(point.x * scale + offset), static_cast<int64_t>(point.y * scale + offset)});
  }
  return corners;
}

/// `origin + slope * steps` with the product rounded by itself, as it is in the tools whose pixels we must match.
template <class Real>
Real along(Real origin, Real slope, Real steps) {
  return origin + std::fma(slope, steps, Real{0});
}

constexpr int kFine = 5;

/// Traces an edge over the fine grid, and notes the pixel below each place where it crosses the middle of a column.
void add_crossings(Corner from, Corner to, Size size, std::vector<int64_t>& crossings) {
  const bool is_flat = std::abs(to.x - from.x) >= std::abs(to.y - from.y);
  if (is_flat ? from.x > to.x : from.y > to.y) std::swap(from, to);
  const int64_t steps = is_flat ? to.x - from.x : to.y - from.y;
  const double slope = static_cast<double>(is_flat ? to.y - from.y : to.x - from.x) / std::max<int64_t>(steps, 1);
  const auto at = [&](int64_t step) {
    // COCO truncates, which left of the image is not the same as rounding.
    const double shifted = along<double>(is_flat ? from.y : from.x, slope, step) + 0.5;
    const auto across = static_cast<int64_t>(shifted);
    return is_flat ? Corner{from.x + step, across} : Corner{across, from.y + step};
  };
  for (int64_t step = 0; step < steps; ++step) {
    const Corner here = at(step);
    const Corner next = at(step + 1);
    const int64_t left = std::min(here.x, next.x);
    if (here.x == next.x || left % kFine != kFine / 2 || left / kFine >= size.width) continue;
    const int64_t row = std::clamp<int64_t>((std::min(here.y, next.y) + kFine / 2) / kFine, 0, size.height);
    crossings.push_back(left / kFine * size.height + row);
  }
}

/// Gathers stretches of rows, cut to the image.
struct Rows {
  Size size;
  std::vector<Run> runs;

  void add(int64_t y, int64_t first, int64_t last) {
    first = std::max<int64_t>(first, 0);
    last = std::min<int64_t>(last, size.width - 1);
    if (y >= 0 && y < size.height && first <= last) runs.push_back({y * size.width + first, last - first + 1});
  }
};

float x_at_row(Corner from, Corner to, int64_t y) {
  return along<float>(from.x, static_cast<float>(to.x - from.x) / (to.y - from.y), y - from.y);
}

/// A sharp tip that leans far to one side is drawn out until it touches the next row.
void join_tip(Corner before, Corner tip, Corner after, int64_t bottom, Rows& rows) {
  const bool is_top = before.y > tip.y && after.y > tip.y;
  const bool is_bottom = before.y < tip.y && after.y < tip.y && tip.y == bottom;
  if (!is_top && !is_bottom) return;
  const int64_t y = tip.y + (is_top ? 1 : -1);
  const auto [left, right] = std::minmax({x_at_row(before, tip, y), x_at_row(tip, after, y)});
  rows.add(tip.y, std::min<int64_t>(tip.x, std::lround(right) + 1), std::max<int64_t>(tip.x, std::lround(left) - 1));
}

}  // namespace

std::vector<Run> fill_coco_polygon(std::span<const Point> points, Size size) {
  const std::vector<Corner> corners = to_grid(points, size, kFine, 0.5);
  std::vector<int64_t> crossings;
  for (size_t i = 0; i < corners.size(); ++i)
    add_crossings(corners[i], corners[(i + 1) % corners.size()], size, crossings);
  std::ranges::sort(crossings);
  std::vector<Run> runs;
  for (size_t i = 1; i < crossings.size(); i += 2) runs.push_back({crossings[i - 1], crossings[i] - crossings[i - 1]});
  return runs;
}

std::vector<Run> fill_labelme_polygon(std::span<const Point> points, Size size) {
  const std::vector<Corner> corners = to_grid(points, size, 1, 0);
  if (corners.empty()) return {};
  const int64_t bottom = std::ranges::max(corners, {}, &Corner::y).y;
  Rows rows{size};
  std::vector<std::pair<int64_t, float>> crossings;  // of edges with rows
  for (size_t i = 0; i < corners.size(); ++i) {
    const Corner from = corners[i];
    const Corner to = corners[(i + 1) % corners.size()];
    join_tip(from, to, corners[(i + 2) % corners.size()], bottom, rows);
    const auto [first, last] = std::minmax(from.y, to.y);
    if (first == last) {
      rows.add(first, std::min(from.x, to.x), std::max(from.x, to.x));
      continue;
    }
    for (int64_t y = std::max<int64_t>(first, 0); y <= std::min<int64_t>(last, size.height - 1); ++y) {
      // An edge's lower end counts twice, so that a corner between two edges keeps the crossings in pairs.
      crossings.insert(crossings.end(), y == last && y < bottom ? 2 : 1, {y, x_at_row(from, to, y)});
    }
  }
  std::ranges::sort(crossings);
  for (size_t i = 1; i < crossings.size(); i += 2) {
    const auto [y, left] = crossings[i - 1];
    rows.add(y, std::lround(left), static_cast<int64_t>(std::ceil(crossings[i].second - 0.5f)));
  }
  return unite_runs(std::move(rows.runs));
}

std::vector<Run> fill_disc(Point centre, double radius, Size size) {
  // The pixels whose centres lie in the ellipse that fills its box of whole pixels.
  const Point box[] = {{centre.x - radius, centre.y - radius}, {centre.x + radius, centre.y + radius}};
  const std::vector<Corner> corners = to_grid(box, size, 1, 0);
  const Corner first = corners.front();
  const Corner last = corners.back();
  const double middle = (first.x + last.x) / 2.0;
  Rows rows{size};
  for (int64_t y = first.y; y <= last.y; ++y) {
    const double rise = static_cast<double>(2 * y - first.y - last.y) / (last.y - first.y + 1);
    const double half = std::sqrt(1 - rise * rise) * (last.x - first.x + 1) / 2;
    rows.add(y, std::llround(std::ceil(middle - half)), std::llround(std::floor(middle + half)));
  }
  return std::move(rows.runs);
}

std::vector<Run> fill_box(Point first, Point last, const Tensor& bitmap, Size size) {
  const Point box[] = {first, last};
  const std::vector<Corner> corners = to_grid(box, size, 1, 0);
  const Corner origin = corners.front();
  const int64_t width = corners.back().x - origin.x + 1;
  const int64_t height = corners.back().y - origin.y + 1;
  const Nhwc shape = bitmap.nhwc();
  require(width == shape.w && height == shape.h, "its mask is {}x{}, but its corners span {}x{} (width x height)",
          shape.w, shape.h, width, height);
  const uint8_t* pixels = bitmap.data<uint8_t>();
  Rows rows{size};
  for (const RowRun& run : narrow(whole_image(shape.size()), [&](int y, int x) { return pixels[y * width + x] > 0; })) {
    rows.add(origin.y + run.row, origin.x + run.begin, origin.x + run.end - 1);
  }
  return std::move(rows.runs);
}

std::vector<Run> runs_of_counts(std::span<const int64_t> counts, Size size) {
  std::vector<Run> runs;
  int64_t position = 0;
  for (size_t i = 0; i < counts.size(); ++i) {
    require(counts[i] >= 0 && counts[i] <= size.area() - position, "the count {} runs past the image's {} pixels",
            counts[i], size.area());
    if (i % 2 == 1) runs.push_back({position, counts[i]});
    position += counts[i];
  }
  require(position == size.area(), "the counts cover {} of the image's {} pixels", position, size.area());
  return runs;
}

std::vector<int64_t> unpack_counts(std::string_view text) {
  // A letter holds five bits of a signed number, lowest first, and a flag that more follow.
  constexpr int kBits = 5;
  constexpr int kSign = 16;
  constexpr int kMore = 32;
  std::vector<int64_t> counts;
  int64_t value = 0;
  int shift = 0;
  for (const char letter : text) {
    const int code = letter - '0';
    require(code >= 0 && code < 2 * kMore && shift < 40, "the compressed counts are damaged");
    value |= int64_t{code % kMore} << shift;
    shift += kBits;
    if ((code & kMore) != 0) continue;
    if ((code & kSign) != 0) value -= int64_t{1} << shift;
    // From the fourth on, a count is stored as its difference from the last of its kind.
    if (counts.size() > 2) value += counts[counts.size() - 2];
    require(value >= 0 && value <= kMaxRunValue, "the compressed counts are damaged");
    counts.push_back(std::exchange(value, 0));
    shift = 0;
  }
  require(shift == 0, "the compressed counts are cut short");
  return counts;
}

}  // namespace kerf
