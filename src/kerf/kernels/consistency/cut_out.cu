// No objects are labelled or listed. Each pixel that could be an object's first walks round its border (Suzuki and Abe,
// 1985) and gives up when it meets an earlier pixel, so exactly one walker an object comes home.
#include "kerf/kernels/consistency/cut_out.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/resample/resize_axis.h"

namespace kerf::kernels {
namespace {

constexpr int kMostCornersOfSmallObject = 50;
// Directions count anticlockwise, modulo 8.
constexpr int kEast = 0;
constexpr int kNorthEast = 1;
constexpr int kWest = 4;

struct Spot {
  int y;
  int x;

  KERF_HOST_DEVICE Spot towards(int direction) const {
    const int way = direction & 7;
    const int down = way >= 5 ? 1 : (way >= 1 && way <= 3 ? -1 : 0);
    const int right = way <= 1 || way == 7 ? 1 : (way >= 3 && way <= 5 ? -1 : 0);
    return {y + down, x + right};
  }
  KERF_HOST_DEVICE bool precedes(Spot other) const { return y < other.y || (y == other.y && x < other.x); }
  KERF_HOST_DEVICE bool equals(Spot other) const { return y == other.y && x == other.x; }
};

struct Border {
  Spot first;  ///< in reading order
  int left;
  int right;
  int bottom;
  int corners = 0;
  int64_t signed_area = 0;  ///< positive round a hole

  KERF_HOST_DEVICE void add(Spot at, Spot next, bool is_corner) {
    if (at.precedes(first)) first = at;
    left = std::min(left, at.x);
    right = std::max(right, at.x);
    bottom = std::max(bottom, at.y);
    corners += is_corner ? 1 : 0;
    signed_area += at.x * (next.y - at.y) - at.y * (next.x - at.x);
  }
};

struct Objects {
  const uint8_t* labels;
  Size size;

  KERF_HOST_DEVICE bool covers(Spot at) const {
    return at.y >= 0 && at.y < size.height && at.x >= 0 && at.x < size.width && labels[at.y * size.width + at.x] != 0;
  }

  KERF_HOST_DEVICE bool may_begin_at(Spot at) const {
    for (int direction = kNorthEast; direction <= kWest; ++direction) {
      if (covers(at.towards(direction))) return false;
    }
    return covers(at);
  }

  /// The border between `start` and the background that lies `outwards` of it.
  KERF_HOST_DEVICE Border follow(Spot start, int outwards, bool gives_up_at_earlier) const {
    Border border{.first = start, .left = start.x, .right = start.x, .bottom = start.y};
    int back = outwards + 7;
    while (back > outwards && !covers(start.towards(back))) --back;
    if (back == outwards) return border;  // a single pixel

    const Spot last = start.towards(back);
    for (Spot at = start;;) {
      int onward = back + 1;
      while (!covers(at.towards(onward))) ++onward;
      const Spot next = at.towards(onward);
      border.add(at, next, /*is_corner=*/onward != back + 4);
      if (at.equals(last) && next.equals(start)) return border;
      if (gives_up_at_earlier && at.precedes(start)) return border;
      at = next;
      back = (onward + 4) & 7;
    }
  }

  /// Goes west, and round whatever objects are in the way, until it reaches the image's edge or a hole's wall.
  KERF_HOST_DEVICE bool lies_in_hole(Spot first) const {
    for (Spot at = first.towards(kWest); at.x >= 0; at = at.towards(kWest)) {
      if (!covers(at)) continue;
      const Border met = follow(at, kEast, /*gives_up_at_earlier=*/false);
      if (met.signed_area > 0) return true;
      at = met.first;
    }
    return false;
  }
};

struct CutOut {
  const uint8_t* labels;
  Nhwc shape;
  PixelGrid pixels;
  uint8_t* masks;
  int count;
  Nhwc mask_shape;
  ResizeAxis rows;
  ResizeAxis columns;
  Draws draws;

  /// The mask's pixels that show a random two fifths of the labels' pixels from `low` to `high`.
  KERF_HOST_DEVICE static ResizeAxis::Range draw_stretch(const ResizeAxis& axis, int low, int high, Random& random) {
    const int begin = low + random.below((high - low) * 3 / 5 + 1);
    return {axis.readers(begin).begin, axis.readers(begin + (high - low) * 2 / 5).begin};
  }

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const PixelIndex at = pixels[pixel];
    const Objects objects{labels + shape.offset(at.image, 0, 0), shape.size()};
    const Spot start{at.y, at.x};
    if (!objects.may_begin_at(start)) return;
    const Border border = objects.follow(start, kWest, /*gives_up_at_earlier=*/true);
    if (!border.first.equals(start) || border.corners <= kMostCornersOfSmallObject) return;
    if (objects.lies_in_hole(start)) return;

    // Rectangles may overlap, but all write the same 0.
    Random random = draws.of(pixel);
    for (int mask = 0; mask < count; ++mask) {
      const ResizeAxis::Range across = draw_stretch(columns, border.left, border.right, random);
      const ResizeAxis::Range down = draw_stretch(rows, start.y, border.bottom, random);
      for (int y = down.begin; y < down.end; ++y) {
        for (int x = across.begin; x < across.end; ++x) masks[mask_shape.offset(mask * shape.n + at.image, y, x)] = 0;
      }
    }
  }
};

}  // namespace

Tensor cut_out_masks(const Tensor& labels, int count, Size size, Draws draws) {
  const Nhwc shape = labels.nhwc();
  Tensor masks = Tensor::empty({int64_t{count} * shape.n, size.height, size.width, 1}, DType::u8, labels.device());
  masks.fill_bytes(1);
  for_each(labels.device(), {shape.pixels()},
           CutOut{.labels = labels.data<uint8_t>(),
                  .shape = shape,
                  .pixels = PixelGrid(shape.size()),
                  .masks = masks.data<uint8_t>(),
                  .count = count,
                  .mask_shape = masks.nhwc(),
                  .rows = ResizeAxis(shape.h, size.height, Interpolation::nearest),
                  .columns = ResizeAxis(shape.w, size.width, Interpolation::nearest),
                  .draws = draws});
  return masks;
}

}  // namespace kerf::kernels
