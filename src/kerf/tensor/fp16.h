#pragma once

#include <cmath>
#include <cstdint>
#include <limits>

#include "kerf/tensor/dtype.h"

namespace kerf {

/// IEEE half precision. Nothing is computed in it, but weight files hold it.
struct Fp16 {
  uint16_t bits;

  explicit operator float() const {
    const uint32_t exponent_and_fraction = bits & 0x7fff;
    constexpr uint32_t kInfinity = 0x7c00;
    // Placed in a float's fields, the number is short by the difference of the two exponent biases, 127 - 15.
    float magnitude = bit_cast<float>(exponent_and_fraction << 13) * 0x1p112f;
    if (exponent_and_fraction == kInfinity) magnitude = std::numeric_limits<float>::infinity();
    if (exponent_and_fraction > kInfinity) magnitude = std::numeric_limits<float>::quiet_NaN();
    return (bits & 0x8000) != 0 ? -magnitude : magnitude;
  }
};

}  // namespace kerf
