// The squares that a warp's tensor-core instructions work on, as one lane holds them.
#pragma once

#include <cstdint>

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

constexpr int kFragment = 16;  ///< the side of the square that a warp loads or multiplies at once
constexpr int kQuarter = 8;    ///< the side of a quarter of it

/// 16 x 16 bf16. Of each quarter a lane holds row lane / 4, and two columns from lane % 4 * 2.
struct Fragment {
  uint32_t quarters[4];
};

/// 16 x 16 sums, held in the same way. The quarters are [down][across].
struct Accumulator {
  float2 quarters[2][2] = {};
};

}  // namespace kerf::kernels
