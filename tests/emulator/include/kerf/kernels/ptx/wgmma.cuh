// Stands in for the file of this name in src/.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

#include "emulator/wgmma.h"

namespace kerf::kernels {

inline void wgmma_fence() { emulator::fence_products(); }
inline void wgmma_commit() { emulator::commit_products(); }

template <int Pending>
void wgmma_wait() {
  emulator::wait_for_products(Pending);
}

template <int Count>
void pin(float (& /*sums*/)[Count]) {}

template <bool TransposeA, bool TransposeB, int Count>
void wgmma(float (&sums)[Count], uint64_t a, uint64_t b) {
  static_assert(Count % 4 == 0 && Count <= 128, "N is a multiple of 8, up to 256");
  emulator::issue_product(sums, 2 * Count, {a, TransposeA}, {b, TransposeB});
}

}  // namespace kerf::kernels
