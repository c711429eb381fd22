// cp.async. A copy may land at any time between its start and the wait for it, so its target is NaN all that time.
#pragma once

#include <cstdint>

namespace kerf::emulator {

void start_copy(uint32_t to, const void* from, int bytes, bool valid);
void commit_copies();
/// Lands all of the running thread's groups but the last `pending`.
void complete_copies(int pending);

}  // namespace kerf::emulator
