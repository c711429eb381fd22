#pragma once

#include <cstdint>

#include "emulator/cp_async.h"

namespace kerf::kernels {

inline void copy_async(uint32_t to, const void* from, uint32_t valid) { emulator::start_copy(to, from, 16, valid); }
inline void copy_word_async(uint32_t to, const void* from, uint32_t valid) { emulator::start_copy(to, from, 4, valid); }
inline void commit_copies() { emulator::commit_copies(); }

template <int Pending>
void wait_for_copies() {
  emulator::complete_copies(Pending);
}

}  // namespace kerf::kernels
