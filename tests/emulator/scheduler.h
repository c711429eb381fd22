#pragma once

#include <array>
#include <exception>
#include <functional>
#include <memory>
#include <vector>

#include "kerf/base/random.h"

#include "emulator/block.h"
#include "emulator/fibres.h"

namespace kerf::emulator {

/// Runs the threads of one block after another, in a seeded order that is meant to hurt: a warp runs on alone for as
/// long as it can. A thread keeps a fibre only while it waits, so a kernel without barriers is a plain loop.
class Scheduler {
 public:
  static constexpr int kMaxThreads = 1024;
  static constexpr int kMaxWarps = kMaxThreads / kWarpLanes;

  void run_grid(const gpu::Launch& how, const std::function<void()>& body);

  /// Runs other threads until one of them wakes this one.
  void sleep(const char* instruction);
  void wake(int warp, uint32_t lanes) { ready_[warp] |= lanes; }
  void sleep_until(const char* instruction, const std::function<bool()>& condition);

  /// The threads of the block that have not returned.
  int live_threads() const { return live_threads_; }
  void attach(std::unique_ptr<BlockState>& state) { states_.push_back(&state); }

 private:
  struct Thread {
    gpu::Extent index;
    Fibres::Fibre* fibre = nullptr;  // from its start until it returns
    const char* waits_in = nullptr;
    const std::function<bool()>* condition = nullptr;
  };

  void run_block();
  void end_block();
  [[noreturn]] void work();
  void run_threads();
  Thread& enter_next_thread();
  void choose_warp();
  bool wake_satisfied_threads();
  bool advance_states();
  [[noreturn]] void fail_on_deadlock() const;

  Fibres fibres_{[this] { work(); }};
  Random random_{0};
  const std::function<void()>* body_ = nullptr;
  std::vector<Thread> threads_;
  std::array<uint32_t, kMaxWarps> ready_{};  // by warp, the lanes that can run
  std::vector<std::unique_ptr<BlockState>*> states_;
  int warps_ = 0;
  int warp_ = 0;        // the one that runs
  int first_lane_ = 0;  // its lanes take their turns from here
  int live_threads_ = 0;
  std::exception_ptr failure_;
};

extern Scheduler& scheduler;

}  // namespace kerf::emulator
