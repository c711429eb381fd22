// What emulated instructions are built from. One block runs at a time, and one of its threads: a thread runs until it
// has to wait for others. Any kerf::Error that is thrown here ends the launch, and comes out of launch().
#pragma once

#include <cstdint>
#include <functional>
#include <memory>

#include "kerf/tensor/gpu.h"

namespace kerf::emulator {

constexpr int kWarpLanes = 32;
constexpr int kWarpgroupLanes = 128;
constexpr uint32_t kAllLanes = 0xffffffff;

/// Where the running thread is. Kernels know these as threadIdx, blockIdx, blockDim and gridDim.
struct Position {
  gpu::Extent thread;
  gpu::Extent block;
  gpu::Launch launch;
  int rank = 0;  ///< the thread's number in its block
};
inline Position position;

inline int lane() { return position.rank % kWarpLanes; }
inline int block_threads() { return position.launch.block.x * position.launch.block.y * position.launch.block.z; }

/// Queues a kernel on the stream. `thread` is its body, with the arguments bound.
void launch(const gpu::Launch& how, std::function<void()> thread);
/// Runs every block of it now.
void run_grid(const gpu::Launch& how, const std::function<void()>& thread);

/// Does a collective instruction's work, once for the group. slots[i] is what its lane i brought.
using Collective = void (*)(void* const* slots);

/// Waits for the lanes in `mask` to arrive with the same `collective`, which the last of them runs. A slot holds a
/// lane's operands and takes its results.
void meet_warp(const char* instruction, uint32_t mask, void* slot, Collective collective);
/// The same for the 128 threads of a warpgroup.
void meet_warpgroup(const char* instruction, void* slot, Collective collective);

/// Barrier 0, for all threads that have not returned.
void sync_block();
/// One of the 16 named barriers, which opens when `threads` have arrived.
void sync_barrier(int barrier, int threads);
void arrive_at_barrier(int barrier, int threads);

/// Returns once `condition` holds. It is asked again, from any thread, only when the block has nothing else to run.
void wait_until(const char* instruction, const std::function<bool()>& condition);

/// What an instruction keeps for the life of a block, such as its copies in flight.
class BlockState {
 public:
  virtual ~BlockState() = default;
  /// Called when no thread can go on. Completes some pending work and returns true, or else the block is deadlocked.
  virtual bool advance() { return false; }
  /// Called when all threads have returned. It may fail.
  virtual void finish() {}
};

/// Makes `state` for the running block, which resets it at its end.
void attach(std::unique_ptr<BlockState>& state, std::unique_ptr<BlockState> (*make)());

/// The running block's State, which is made when it is first asked for.
template <class State>
inline State& block_state() {
  static std::unique_ptr<BlockState> state;
  if (!state) attach(state, [] { return std::unique_ptr<BlockState>(std::make_unique<State>()); });
  return static_cast<State&>(*state);
}

}  // namespace kerf::emulator
