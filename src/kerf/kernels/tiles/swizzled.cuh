// How a tile of bf16 lies in shared memory.
#pragma once

#include <algorithm>

#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

constexpr int kVector = 8;  ///< bf16 values in the unit of copying
constexpr int kVectorBytes = 16;
constexpr int kBankVectors = 8;  ///< vectors that cover all banks of shared memory, or one cache line

/// A row-major tile. Each row's vectors are permuted so that one column of any eight consecutive rows, which is what
/// ldmatrix reads in a clock, covers all banks. The pattern repeats every eight rows.
template <int Rows, int Columns>
struct Swizzled {
  static constexpr int kRows = Rows;
  static constexpr int kVectors = Columns / kVector;
  static constexpr int kRowBytes = kVectors * kVectorBytes;
  static constexpr int kBytes = Rows * kRowBytes;
  static constexpr int kPermuted = std::min(kVectors, kBankVectors);
  static_assert(kBankVectors % kPermuted == 0 && kVectors % kPermuted == 0);

  /// In bytes.
  __device__ static unsigned offset(unsigned row, unsigned vector) {
    const unsigned twist = row % kBankVectors / (kBankVectors / kPermuted);
    return row * kRowBytes + (vector ^ twist) * kVectorBytes;
  }
};

}  // namespace kerf::kernels
