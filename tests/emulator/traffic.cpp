#include "emulator/traffic.h"

#include <algorithm>
#include <array>
#include <unordered_set>
#include <vector>

#include "kerf/base/error.h"
#include "kerf/base/scoped_value.h"

#include "emulator/block.h"
#include "emulator/memory.h"

namespace kerf::emulator {
namespace {

// Nearly all accesses are to a thread's own variables, and this remembers where those are.
class AddressFilter {
 public:
  bool admits(const void* address) {
    // Guard zones keep any other memory out of a line that a global block has a part of.
    const uintptr_t line = reinterpret_cast<uintptr_t>(address) / kLineBytes;
    uintptr_t& known = other_lines_[line % other_lines_.size()];
    if (known == line) return false;
    if (is_global(address, 1)) return true;
    known = line;
    return false;
  }

 private:
  static constexpr int kLineBytes = 64;
  std::array<uintptr_t, 16381> other_lines_{};  // a prime, as the threads' stacks lie at even distances
};

struct CountedKernel {
  AddressFilter filter;
  std::unordered_set<uintptr_t> read;
  std::unordered_set<uintptr_t> written;
  bool has_plain_access = false;
};

Traffic* totals = nullptr;         // during count_traffic()
CountedKernel* counted = nullptr;  // while one of its kernels runs

struct LaneAccess {
  const void* code;
  Access access;
  Stretch stretch;
};

using LaneAccesses = std::span<const LaneAccess>;

// Lanes have run one after another, and this puts them back in step. The lane with the most accesses left leads, and
// those that stand at the same place in the code go with it. So a lane that skips a branch waits for the others.
void count_in_step(std::span<LaneAccesses> lanes) {
  std::vector<Stretch> request;
  while (true) {
    const LaneAccesses longest = *std::ranges::max_element(lanes, {}, &LaneAccesses::size);
    if (longest.empty()) return;
    request.clear();
    for (LaneAccesses& left : lanes) {
      if (left.empty() || left.front().code != longest.front().code) continue;
      request.push_back(left.front().stretch);
      left = left.subspan(1);
    }
    count_request(longest.front().access, request);
  }
}

struct BlockAccesses : BlockState {
  std::vector<std::vector<LaneAccess>> by_rank{static_cast<size_t>(round_up(block_threads(), kWarpLanes))};

  void finish() override {
    for (auto first = by_rank.begin(); first != by_rank.end(); first += kWarpLanes) {
      std::vector<LaneAccesses> lanes(first, first + kWarpLanes);
      count_in_step(lanes);
    }
  }
};

void record(const LaneAccess& access) { block_state<BlockAccesses>().by_rank[position.rank].push_back(access); }

}  // namespace

Traffic count_traffic(const std::function<void()>& work) {
  Traffic traffic;
  const ScopedValue counting(totals, &traffic);
  work();
  return traffic;
}

bool is_counting() { return counted != nullptr; }

void run_counted(const std::function<void()>& kernel) {
  if (totals == nullptr) {
    kernel();
    return;
  }
  CountedKernel own;
  const ScopedValue running(counted, &own);
  kernel();
  require(own.has_plain_access, "a kernel was not compiled for counting, or it never touches global memory");
  ++totals->kernels;
  totals->footprint_sectors += std::ssize(own.read) + std::ssize(own.written);
}

void count_access(const void* code, Access access, const void* address, size_t bytes) {
  constexpr size_t kWidestAccess = 16;  // a card needs several instructions for more
  if (counted == nullptr || !counted->filter.admits(address)) return;
  counted->has_plain_access = true;
  for (size_t done = 0; done < bytes; done += kWidestAccess) {
    record({code, access, {static_cast<const std::byte*>(address) + done, std::min(kWidestAccess, bytes - done)}});
  }
}

void count_atomic(const void* code, const void* address, size_t bytes) {
  if (counted == nullptr) return;
  ++totals->atomics;
  count_access(code, Access::write, address, bytes);
}

// All copies count as one place in the code. Lanes keep in step there, since those in the padding copy too.
void count_copy(const void* from, size_t bytes) {
  if (counted != nullptr) record({nullptr, Access::read, {from, bytes}});
}

void count_request(Access access, std::span<Stretch> stretches) {
  if (counted == nullptr) return;
  std::ranges::sort(stretches, {}, &Stretch::start);
  int64_t& sectors = access == Access::read ? totals->sectors_read : totals->sectors_written;
  std::unordered_set<uintptr_t>& footprint = access == Access::read ? counted->read : counted->written;
  uintptr_t reached = 0;  // the end of what is counted so far
  for (const Stretch stretch : stretches) {
    const uintptr_t start = std::max(stretch.start, reached);
    const uintptr_t end = stretch.start + stretch.bytes;
    if (start >= end) continue;
    const uintptr_t first_new = std::max(start / kSectorBytes, ceil_div(reached, kSectorBytes));
    for (uintptr_t sector = first_new; sector < ceil_div(end, kSectorBytes); ++sector) {
      ++sectors;
      footprint.insert(sector);
    }
    totals->used_bytes += end - start;
    reached = end;
  }
  if (reached != 0) ++totals->requests;
}

}  // namespace kerf::emulator
