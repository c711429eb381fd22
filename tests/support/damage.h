#pragma once

#include <cstdint>
#include <string>

namespace kerf {

/// `bytes` after a few seeded faults: bytes changed, dropped or repeated, digits inserted, or a number made huge.
std::string damaged(std::string bytes, uint64_t seed);

}  // namespace kerf
