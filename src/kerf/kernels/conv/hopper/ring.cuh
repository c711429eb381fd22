#pragma once

#include "kerf/kernels/ptx/mbarrier.cuh"

namespace kerf::kernels::hopper {

/// One thread's position in a ring of slots in shared memory, which the copy engine fills and warps empty. Each slot
/// has a barrier for either event, whose phase counts the laps.
struct Ring {
  static constexpr int kMaxSlots = 8;
  static constexpr int kBarrierPairBytes = 16;
  static constexpr int kAllBarrierBytes = kMaxSlots * kBarrierPairBytes;

  uint32_t barriers;
  uint32_t start;
  uint32_t slot_bytes;
  uint32_t log_slots;
  uint32_t step = 0;

  __device__ uint32_t slot() const { return slot_at(step); }
  __device__ uint32_t address() const { return start + slot() * slot_bytes; }
  __device__ uint32_t full() const { return full_barrier(slot()); }

  /// For one thread to call: lanes that set up a barrier each would take turns, slowly.
  __device__ void init(int reading_warps) const {
#pragma unroll
    for (int i = 0; i < kMaxSlots; ++i) {
      mbarrier_init(full_barrier(i), 1);
      mbarrier_init(empty_barrier(i), reading_warps);
    }
    fence_mbarrier_init();
  }

  /// Waits until the slot's readers of the previous lap have let go.
  __device__ void begin_fill(int incoming_bytes) const {
    mbarrier_wait(empty_barrier(slot()), (~step >> log_slots) & 1);
    mbarrier_expect(full(), incoming_bytes);
  }

  __device__ void wait_full() const { mbarrier_wait(full(), (step >> log_slots) & 1); }

  /// A slot is let go one step late, since its products run on while the next ones are issued. One lane `signals`.
  __device__ void release_previous(bool signals) const {
    mbarrier_arrive_if(signals, empty_barrier(slot_at(step - 1)));
  }

 private:
  __device__ uint32_t slot_at(uint32_t position) const { return position & ((1 << log_slots) - 1); }
  __device__ uint32_t full_barrier(uint32_t index) const { return barriers + index * kBarrierPairBytes; }
  __device__ uint32_t empty_barrier(uint32_t index) const { return full_barrier(index) + kBarrierPairBytes / 2; }
};

}  // namespace kerf::kernels::hopper
