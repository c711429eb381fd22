// Outlines as runs. Tools disagree about the pixels on an outline, so each format is filled by its own tool's rule.
#pragma once

#include <span>
#include <string_view>
#include <vector>

#include "kerf/data/run_length.h"

namespace kerf {

struct Point {
  double x = 0;
  double y = 0;
};

/// COCO's rule: the pixels whose centres lie inside, on a grid five times as fine. The runs count along columns.
std::vector<Run> fill_coco_polygon(std::span<const Point> points, Size size);

/// LabelMe's rule: corners are whole pixels, and the outline belongs to the shape. The runs count along rows.
std::vector<Run> fill_labelme_polygon(std::span<const Point> points, Size size);
/// Along rows, too.
std::vector<Run> fill_disc(Point centre, double radius, Size size);
/// The pixels above 0 in a u8 [H, W, 1] bitmap, which must reach from the first corner to the last. Along rows.
std::vector<Run> fill_box(Point first, Point last, const Tensor& bitmap, Size size);

/// COCO's counts: lengths of background and foreground in turn, which must cover the image exactly.
std::vector<Run> runs_of_counts(std::span<const int64_t> counts, Size size);
/// The counts that COCO's compressed string holds.
std::vector<int64_t> unpack_counts(std::string_view text);

}  // namespace kerf
