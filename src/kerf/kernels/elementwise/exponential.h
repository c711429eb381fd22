#pragma once

#include <cmath>
#include <cstdint>

#include "kerf/tensor/dtype.h"

namespace kerf::kernels {

/// e^x to within two units in the last place, from -87 to 88; below that 0, and above it e^88. The C library's takes
/// one value a call, while this one becomes vector instructions in a loop over the lanes of a pack.
KERF_HOST_DEVICE float exponential(float x) {
#ifdef __CUDA_ARCH__
  return expf(x);
#else
  constexpr float kLowest = -87;
  constexpr float kHighest = 88;
  constexpr float kRounder = 0x1.8p23f;    // a sum with it keeps a whole number, in its lowest bits
  constexpr float kLn2Head = 0x1.62ep-1f;  // short, so that its whole multiples are exact
  constexpr float kLn2Tail = 0x1.0bfbe8p-15f;

  // e^x = 2^n * e^r, where r lies within ln(2) / 2.
  const float bounded = x < kLowest ? kLowest : (x > kHighest ? kHighest : x);
  const float rounded = bounded * 1.44269504f + kRounder;
  const float n = rounded - kRounder;
  const float r = bounded - n * kLn2Head - n * kLn2Tail;
  const float tail = 1.f / 24 + r * (1.f / 120 + r * (1.f / 720 + r * (1.f / 5040)));
  const float series = 1 + r * (1 + r * (1.f / 2 + r * (1.f / 6 + r * tail)));
  const auto power = bit_cast<float>((bit_cast<uint32_t>(rounded) + 127) << 23);
  return x < kLowest ? 0 : power * series;
#endif
}

/// ln(1 + x) for x from 0 to 1, likewise.
KERF_HOST_DEVICE float log_of_one_plus(float x) {
#ifdef __CUDA_ARCH__
  return log1pf(x);
#else
  // It is 2 artanh(z), whose series falls ninefold a term.
  const float z = x / (2 + x);
  const float s = z * z;
  const float tail = 2.f / 9 + s * (2.f / 11 + s * (2.f / 13));
  return z * (2 + s * (2.f / 3 + s * (2.f / 5 + s * (2.f / 7 + s * tail))));
#endif
}

}  // namespace kerf::kernels
