// Stands in for the file of this name in src/.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

#include "emulator/mbarrier.h"

namespace kerf::kernels {

inline void mbarrier_init(uint32_t barrier, int arrivals) { emulator::init_mbarrier(barrier, arrivals); }
inline void fence_mbarrier_init() {}
inline void mbarrier_expect(uint32_t barrier, int bytes) { emulator::arrive_at_mbarrier(barrier, bytes); }
inline void mbarrier_arrive_if(bool condition, uint32_t barrier) {
  if (condition) emulator::arrive_at_mbarrier(barrier, 0);
}
inline void mbarrier_wait(uint32_t barrier, uint32_t parity) { emulator::wait_for_mbarrier(barrier, parity); }

inline void sync_numbered(int barrier, int threads) { emulator::sync_barrier(barrier, threads); }
inline void arrive_numbered(int barrier, int threads) { emulator::arrive_at_barrier(barrier, threads); }

}  // namespace kerf::kernels
