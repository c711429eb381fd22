// Barriers in shared memory, and the loads that they count. A load lands only when the block can do nothing else, and
// then only if a thread waits for its barrier.
#pragma once

#include <cstdint>
#include <functional>

namespace kerf::emulator {

void init_mbarrier(uint32_t address, int arrivals);
/// The phase then lasts until `bytes` more have landed.
void arrive_at_mbarrier(uint32_t address, int bytes);
void wait_for_mbarrier(uint32_t address, uint32_t parity);

/// Starts a load of `bytes`, which `land` carries out.
void start_counted_load(uint32_t barrier, int bytes, std::function<void()> land);

}  // namespace kerf::emulator
