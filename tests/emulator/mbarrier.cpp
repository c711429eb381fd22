#include "emulator/mbarrier.h"

#include <algorithm>
#include <map>
#include <vector>

#include "kerf/base/error.h"

#include "emulator/block.h"
#include "emulator/card.h"
#include "emulator/memory.h"

namespace kerf::emulator {
namespace {

constexpr int kMaxCount = (1 << 20) - 1;  // of arrivals, and of bytes

struct Load {
  int bytes;
  std::function<void()> land;
};

struct Mbarrier {
  int arrivals = 0;
  int missing_arrivals = arrivals;
  int missing_bytes = 0;
  uint32_t parity = 0;
  bool awaited = false;
  std::vector<Load> loads;

  void end_phase_if_complete() {
    if (missing_arrivals != 0 || missing_bytes != 0) return;
    missing_arrivals = arrivals;
    parity ^= 1;
    awaited = false;
  }

  // The newest first, as nothing promises an order.
  void land_one_load() {
    loads.back().land();
    missing_bytes -= loads.back().bytes;
    loads.pop_back();
    end_phase_if_complete();
  }
};

struct Mbarriers : BlockState {
  std::map<uint32_t, Mbarrier> by_address;

  bool advance() override {
    for (auto& [address, barrier] : by_address) {
      if (!barrier.awaited || barrier.loads.empty()) continue;
      while (barrier.awaited && !barrier.loads.empty()) barrier.land_one_load();
      return true;
    }
    return false;
  }

  void finish() override {
    require(std::ranges::all_of(by_address, [](const auto& entry) { return entry.second.loads.empty(); }),
            "the block ended while a load was on its way to its shared memory");
  }
};

Mbarrier& mbarrier_at(uint32_t address) {
  std::map<uint32_t, Mbarrier>& all = block_state<Mbarriers>().by_address;
  const auto found = all.find(address);
  if (found == all.end()) fail("the mbarrier at {} is used before it is set up", address);
  return found->second;
}

}  // namespace

void init_mbarrier(uint32_t address, int arrivals) {
  require_architecture(90, "mbarrier.init");
  require(arrivals >= 1 && arrivals <= kMaxCount, "an mbarrier cannot count {} arrivals", arrivals);
  poison(shared_at(address, sizeof(uint64_t), sizeof(uint64_t)), sizeof(uint64_t));
  block_state<Mbarriers>().by_address[address] = {.arrivals = arrivals};
}

void arrive_at_mbarrier(uint32_t address, int bytes) {
  Mbarrier& barrier = mbarrier_at(address);
  require(barrier.missing_arrivals > 0, "more than {} threads arrived in one phase of an mbarrier", barrier.arrivals);
  --barrier.missing_arrivals;
  barrier.missing_bytes += bytes;
  require(barrier.missing_bytes <= kMaxCount, "an mbarrier cannot count {} bytes", barrier.missing_bytes);
  barrier.end_phase_if_complete();
}

void wait_for_mbarrier(uint32_t address, uint32_t parity) {
  Mbarrier& barrier = mbarrier_at(address);
  wait_until("mbarrier.try_wait", [&barrier, parity] {
    if (barrier.parity != parity) return true;
    barrier.awaited = true;
    return false;
  });
}

void start_counted_load(uint32_t barrier, int bytes, std::function<void()> land) {
  mbarrier_at(barrier).loads.push_back({bytes, std::move(land)});
}

}  // namespace kerf::emulator
