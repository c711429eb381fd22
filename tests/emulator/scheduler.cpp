#include "emulator/scheduler.h"

#include <algorithm>
#include <bit>
#include <map>
#include <numeric>
#include <string>

#include "kerf/base/error.h"

#include "emulator/card.h"
#include "emulator/memory.h"

namespace kerf::emulator {
namespace {

gpu::Extent unflatten(size_t flat, gpu::Extent extent) {
  return {static_cast<unsigned>(flat % extent.x), static_cast<unsigned>(flat / extent.x % extent.y),
          static_cast<unsigned>(flat / extent.x / extent.y)};
}

}  // namespace

Scheduler& scheduler = *new Scheduler;

void Scheduler::run_grid(const gpu::Launch& how, const std::function<void()>& body) {
  position.launch = how;
  body_ = &body;
  random_ = Random(card().seed);
  threads_.assign(block_threads(), {});
  for (size_t rank = 0; rank < threads_.size(); ++rank) threads_[rank].index = unflatten(rank, how.block);
  warps_ = ceil_div(block_threads(), kWarpLanes);

  std::vector<size_t> blocks(size_t{how.grid.x} * how.grid.y * how.grid.z);
  std::iota(blocks.begin(), blocks.end(), 0);
  random_.shuffle(blocks);
  for (const size_t block : blocks) {
    position.block = unflatten(block, how.grid);
    try {
      run_block();
    } catch (const Error& error) {
      fibres_.clear();
      end_block();
      fail("{} (in block {},{},{} of {}x{}x{}, at thread {} of {})", error.what(), position.block.x, position.block.y,
           position.block.z, how.grid.x, how.grid.y, how.grid.z, position.rank, block_threads());
    }
  }
}

void Scheduler::run_block() {
  reset_shared(position.launch.shared_bytes);
  live_threads_ = block_threads();
  ready_.fill(kAllLanes);
  ready_[warps_ - 1] >>= warps_ * kWarpLanes - live_threads_;
  choose_warp();
  enter_next_thread();
  fibres_.switch_to(fibres_.take());

  if (failure_) std::rethrow_exception(std::exchange(failure_, nullptr));
  for (size_t i = 0; i < states_.size(); ++i) (*states_[i])->finish();  // NOLINT(modernize-loop-convert): it may grow
  check_shared_guards();
  end_block();
}

void Scheduler::end_block() {
  for (std::unique_ptr<BlockState>* state : states_) state->reset();
  states_.clear();
}

void Scheduler::work() {
  while (true) {
    try {
      run_threads();
    } catch (const std::exception&) {
      failure_ = std::current_exception();
    }
    fibres_.retire_and_switch_to(fibres_.host());
  }
}

// Starts the thread that was entered last, and goes on until this fibre sees the block's last thread return.
void Scheduler::run_threads() {
  while (true) {
    Thread& thread = threads_[position.rank];
    thread.fibre = fibres_.running();
    (*body_)();
    thread.fibre = nullptr;
    if (--live_threads_ == 0) return;
    const Thread& next = enter_next_thread();
    if (next.fibre != nullptr) fibres_.retire_and_switch_to(next.fibre);
  }
}

void Scheduler::sleep(const char* instruction) {
  threads_[position.rank].waits_in = instruction;
  const Thread& next = enter_next_thread();
  fibres_.switch_to(next.fibre != nullptr ? next.fibre : fibres_.take());
}

void Scheduler::sleep_until(const char* instruction, const std::function<bool()>& condition) {
  while (!condition()) {
    threads_[position.rank].condition = &condition;
    sleep(instruction);
  }
}

inline Scheduler::Thread& Scheduler::enter_next_thread() {
  if (ready_[warp_] == 0) choose_warp();
  const unsigned lane = (std::countr_zero(std::rotr(ready_[warp_], first_lane_)) + first_lane_) & (kWarpLanes - 1);
  ready_[warp_] ^= 1U << lane;
  position.rank = warp_ * kWarpLanes + lane;
  position.thread = threads_[position.rank].index;
  return threads_[position.rank];
}

void Scheduler::choose_warp() {
  first_lane_ = random_.below(kWarpLanes);
  const int first_warp = random_.below(warps_);
  do {
    for (int i = 0; i < warps_; ++i) {
      warp_ = (first_warp + i) % warps_;
      if (ready_[warp_] != 0) return;
    }
  } while (wake_satisfied_threads() || advance_states());
  fail_on_deadlock();
}

bool Scheduler::wake_satisfied_threads() {
  bool woke = false;
  for (size_t rank = 0; rank < threads_.size(); ++rank) {
    Thread& thread = threads_[rank];
    if (thread.condition == nullptr) continue;
    position.rank = rank;
    position.thread = thread.index;
    if (!(*thread.condition)()) continue;
    thread.condition = nullptr;
    wake(rank / kWarpLanes, 1U << rank % kWarpLanes);
    woke = true;
  }
  return woke;
}

bool Scheduler::advance_states() {
  for (size_t i = 0; i < states_.size(); ++i) {  // NOLINT(modernize-loop-convert): it may grow
    if ((*states_[i])->advance()) return true;
  }
  return false;
}

void Scheduler::fail_on_deadlock() const {
  std::map<std::string, int> waiting;
  for (const Thread& thread : threads_) {
    if (thread.fibre != nullptr) ++waiting[thread.waits_in];
  }
  std::string text;
  for (const auto& [instruction, count] : waiting) text += fmt::format("{} threads wait in {}, ", count, instruction);
  fail("deadlock: {}and {} have returned", text, block_threads() - live_threads_);
}

}  // namespace kerf::emulator
