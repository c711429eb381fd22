#pragma once

#include <algorithm>
#include <bit>
#include <cstdint>

#include "kerf/tensor/shape.h"

namespace kerf::kernels {

/// Divides a number below 2^31 by a multiplication and a shift. A GPU has no instruction for division.
struct Divisor {
  int value;
  unsigned shift;
  unsigned multiplier;

  Divisor(int divisor = 1)
      : value(std::max(divisor, 1)),
        shift(std::bit_width(value - 1U)),
        multiplier((((1ULL << shift) - value) << 32) / value + 1) {}

  KERF_HOST_DEVICE unsigned divide(unsigned number) const {
#ifdef __CUDA_ARCH__
    return (__umulhi(number, multiplier) + number) >> shift;
#else
    return (static_cast<unsigned>(uint64_t{number} * multiplier >> 32) + number) >> shift;
#endif
  }
};

struct Index3 {
  unsigned outer;
  unsigned middle;
  unsigned inner;
};

/// Undoes flat = (outer * middles + middle) * inners + inner.
KERF_HOST_DEVICE Index3 unflatten(unsigned flat, Divisor middles, Divisor inners) {
  const unsigned rest = inners.divide(flat);
  const unsigned outer = middles.divide(rest);
  return {outer, rest - outer * middles.value, flat - rest * inners.value};
}

struct PixelIndex {
  int image;
  int y;
  int x;
};

/// Finds a pixel's coordinates from its number in a batch.
struct PixelGrid {
  Divisor height;
  Divisor width;

  explicit PixelGrid(Size size) : height(size.height), width(size.width) {}

  KERF_HOST_DEVICE PixelIndex operator[](int64_t pixel) const {
    const auto [image, y, x] = unflatten(static_cast<unsigned>(pixel), height, width);
    return {static_cast<int>(image), static_cast<int>(y), static_cast<int>(x)};
  }
};

}  // namespace kerf::kernels
