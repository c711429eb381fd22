// Barriers and collective instructions, on top of the scheduler's sleep() and wake().
#include "emulator/block.h"

#include <array>
#include <bit>

#include "kerf/base/error.h"

#include "emulator/scheduler.h"

namespace kerf::emulator {
namespace {

// The threads that have arrived at one collective instruction.
class Meeting {
 public:
  // Whether the caller is the last of `expected`.
  bool arrive(const char* instruction, Collective collective, int expected) {
    if (arrived_ == 0) {
      instruction_ = instruction;
      collective_ = collective;
    }
    if (collective != collective_)
      fail("threads diverged: some are in {}, and others in {}", instruction_, instruction);
    if (++arrived_ < expected) return false;
    arrived_ = 0;
    return true;
  }

 private:
  const char* instruction_ = nullptr;
  Collective collective_ = nullptr;
  int arrived_ = 0;
};

struct Meetings : BlockState {
  std::array<void*, Scheduler::kMaxThreads> slots;
  std::array<Meeting, Scheduler::kMaxWarps> of_warps;
  std::array<Meeting, Scheduler::kMaxThreads / kWarpgroupLanes> of_warpgroups;
};

// Parts of a warp meet apart from each other, and from the whole.
struct PartialMeetings : BlockState {
  std::array<Meeting, Scheduler::kMaxThreads> by_first_thread;
};

struct Barrier {
  int expected = 0;
  int arrived = 0;
  std::array<uint32_t, Scheduler::kMaxWarps> sleepers{};

  void open() {
    for (int warp = 0; warp < Scheduler::kMaxWarps; ++warp) scheduler.wake(warp, sleepers[warp]);
    *this = {};
  }
  // The last to arrive sleeps too, so that it has no head start.
  void enlist() { sleepers[position.rank / kWarpLanes] |= 1U << lane(); }
};

struct Barriers : BlockState {
  std::array<Barrier, 16> named;
  Barrier whole_block;

  // A card does not wait for threads that have returned.
  bool advance() override {
    if (whole_block.arrived < scheduler.live_threads()) return false;
    whole_block.open();
    return true;
  }
};

Barrier& named_barrier(int barrier) {
  if (barrier < 0 || barrier >= 16) fail("there is no barrier {}; a block has 16", barrier);
  return block_state<Barriers>().named[barrier];
}

}  // namespace

void run_grid(const gpu::Launch& how, const std::function<void()>& thread) { scheduler.run_grid(how, thread); }

void meet_warp(const char* instruction, uint32_t mask, void* slot, Collective collective) {
  const uint32_t own_lane = 1U << lane();
  if ((mask & own_lane) == 0) fail("lane {} is not in the mask of its {}", lane(), instruction);
  const int warp = position.rank / kWarpLanes;
  const int first = warp * kWarpLanes;
  auto& meetings = block_state<Meetings>();
  meetings.slots[position.rank] = slot;
  Meeting& meeting = mask == kAllLanes ? meetings.of_warps[warp]
                                       : block_state<PartialMeetings>().by_first_thread[first + std::countr_zero(mask)];
  if (meeting.arrive(instruction, collective, std::popcount(mask))) {
    collective(&meetings.slots[first]);
    scheduler.wake(warp, mask ^ own_lane);
  } else {
    scheduler.sleep(instruction);
  }
}

void meet_warpgroup(const char* instruction, void* slot, Collective collective) {
  const int group = position.rank / kWarpgroupLanes;
  const int first = group * kWarpgroupLanes;
  auto& meetings = block_state<Meetings>();
  meetings.slots[position.rank] = slot;
  if (meetings.of_warpgroups[group].arrive(instruction, collective, kWarpgroupLanes)) {
    collective(&meetings.slots[first]);
    for (int rank = first; rank < first + kWarpgroupLanes; rank += kWarpLanes) {
      scheduler.wake(rank / kWarpLanes, kAllLanes);
    }
  }
  scheduler.sleep(instruction);
}

void sync_block() {
  Barrier& barrier = block_state<Barriers>().whole_block;
  barrier.enlist();
  ++barrier.arrived;
  scheduler.sleep("__syncthreads");  // until Barriers::advance()
}

void sync_barrier(int barrier, int threads) {
  named_barrier(barrier).enlist();
  arrive_at_barrier(barrier, threads);
  scheduler.sleep("bar.sync");
}

void arrive_at_barrier(int barrier, int threads) {
  if (threads <= 0 || threads % kWarpLanes != 0) fail("a barrier counts whole warps, not {} threads", threads);
  Barrier& state = named_barrier(barrier);
  if (state.arrived > 0 && state.expected != threads) {
    fail("barrier {} is asked to wait for both {} and {} threads", barrier, state.expected, threads);
  }
  state.expected = threads;
  if (++state.arrived == threads) state.open();
}

void wait_until(const char* instruction, const std::function<bool()>& condition) {
  scheduler.sleep_until(instruction, condition);
}

void attach(std::unique_ptr<BlockState>& state, std::unique_ptr<BlockState> (*make)()) {
  state = make();
  scheduler.attach(state);
}

}  // namespace kerf::emulator
