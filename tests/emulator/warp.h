// The instructions by which the lanes of a warp trade values.
#pragma once

#include <cstdint>

namespace kerf::emulator {

void sync_warp(uint32_t mask);
/// The `bits` that lane `source` passed. All ones, which is a NaN, if that lane is not in the mask.
uint64_t shuffle(uint32_t mask, uint64_t bits, int source);
/// The lanes that passed the same `bits`.
uint32_t match(uint32_t mask, uint64_t bits);

}  // namespace kerf::emulator
