#include "emulator/warp.h"

#include "emulator/block.h"

namespace kerf::emulator {
namespace {

struct Trade {
  uint32_t mask = 0;
  uint64_t given = 0;
  int source = 0;
  uint64_t taken = 0;
};

Trade& trade_of(void* const* slots, int lane) { return *static_cast<Trade*>(slots[lane]); }

bool has_lane(uint32_t mask, int lane) { return (mask >> lane & 1) != 0; }

template <class Visit>
void for_each_trade(void* const* slots, Visit visit) {
  const uint32_t mask = trade_of(slots, lane()).mask;
  for (int i = 0; i < kWarpLanes; ++i) {
    if (has_lane(mask, i)) visit(i, trade_of(slots, i));
  }
}

}  // namespace

void sync_warp(uint32_t mask) {
  meet_warp("__syncwarp", mask, nullptr, [](void* const*) {});
}

uint64_t shuffle(uint32_t mask, uint64_t bits, int source) {
  Trade own{.mask = mask, .given = bits, .source = source};
  meet_warp("a shuffle", mask, &own, [](void* const* slots) {
    for_each_trade(slots, [&](int, Trade& trade) {
      trade.taken = has_lane(trade.mask, trade.source) ? trade_of(slots, trade.source).given : ~uint64_t{0};
    });
  });
  return own.taken;
}

uint32_t match(uint32_t mask, uint64_t bits) {
  Trade own{.mask = mask, .given = bits};
  meet_warp("a vote", mask, &own, [](void* const* slots) {
    for_each_trade(slots, [&](int, Trade& trade) {
      for_each_trade(slots,
                     [&](int i, const Trade& other) { trade.taken |= uint64_t{other.given == trade.given} << i; });
    });
  });
  return own.taken;
}

}  // namespace kerf::emulator
