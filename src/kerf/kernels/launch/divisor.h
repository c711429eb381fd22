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
    const int line = static_cast<int>(width.divide(static_cast<unsigned>(pixel)));
    const int image = static_cast<int>(height.divide(line));
    return {image, line - image * height.value, static_cast<int>(pixel) - line * width.value};
  }
};

}  // namespace kerf::kernels
