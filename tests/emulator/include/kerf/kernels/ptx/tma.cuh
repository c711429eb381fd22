// Stands in for the file of this name in src/.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

#include "emulator/tma.h"

namespace kerf::kernels {

inline bool elect_one() {
  constexpr int kChosen = 13;  // nothing promises lane 0
  __syncwarp();
  return emulator::lane() == kChosen;
}

inline void tma_prefetch_map(const gpu::TensorMap& /*map*/) {}

inline void tma_load(uint32_t to, const gpu::TensorMap& map, int4 at, uint32_t barrier) {
  emulator::load_box(to, map, {at.x, at.y, at.z, at.w}, barrier);
}
inline void tma_store(uint32_t from, const gpu::TensorMap& map, int4 at) {
  emulator::store_box(from, map, {at.x, at.y, at.z, at.w}, /*adds=*/false);
}
inline void tma_add(uint32_t from, const gpu::TensorMap& map, int4 at) {
  emulator::store_box(from, map, {at.x, at.y, at.z, at.w}, /*adds=*/true);
}

template <int Pending>
void tma_wait_for_reads() {
  emulator::wait_for_stores(Pending);
}

inline void stage_pair(uint32_t address, float first, float second) {
  const float2 pair{first, second};
  emulator::stage(address, &pair, sizeof(pair));
}
using emulator::fence_staged;
using emulator::stage_transposed;

}  // namespace kerf::kernels
