// Hopper's copy engine. A load spoils its place in shared memory at once and fills it as late as mbarrier.h allows.
// A store reads shared memory only when its thread waits for that, and finds NaN where a write was not fenced.
#pragma once

#include <array>
#include <cstdint>

#include "kerf/tensor/gpu.h"

namespace kerf::emulator {

/// The 128-byte swizzle. It acts on the shared address itself, not on the offset within a box.
constexpr uint32_t swizzle(uint32_t address) { return address ^ (address / 128 % 8 * 16); }

using Coordinates = std::array<int, 4>;

void load_box(uint32_t to, const gpu::TensorMap& map, Coordinates at, uint32_t barrier);
void store_box(uint32_t from, const gpu::TensorMap& map, Coordinates at, bool adds);
void wait_for_stores(int pending);

/// A write to shared memory that takes effect at the thread's next fence_staged().
void stage(uint32_t address, const void* bytes, size_t count);
/// stmatrix.x2.trans of four floats from each lane, rounded to bf16.
void stage_transposed(uint32_t address, const float* sums);
void fence_staged();

/// In a launch that starts early, a thread may start no copy before this.
void follow_previous_kernel();

}  // namespace kerf::emulator
