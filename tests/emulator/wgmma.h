// Hopper's asynchronous matrix product. A warp's share of it reads shared memory, and changes the sums, only when that
// warp waits for it.
#pragma once

#include <cstdint>

namespace kerf::emulator {

struct WgmmaOperand {
  uint64_t descriptor;
  bool transposed;

  bool operator==(const WgmmaOperand&) const = default;
};

void fence_products();
/// `sums` is the thread's `columns / 2` registers.
void issue_product(float* sums, int columns, WgmmaOperand a, WgmmaOperand b);
void commit_products();
void wait_for_products(int pending);

}  // namespace kerf::emulator
