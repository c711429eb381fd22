// The loop that streams the depth of a matrix product through shared memory.
#pragma once

#include "kerf/kernels/tiles/tile_copier.cuh"

namespace kerf::kernels {

constexpr int kAmpereSharedBytes = 99 * 1024;  ///< what a block may have on every card from Ampere on

/// For __launch_bounds__: this many blocks must fit in the registers of an H100's SM. Other cards have less shared
/// memory and hold fewer blocks anyway, so there the compiler is left to choose, which a bound of 0 asks for.
constexpr int resident_blocks(int on_hopper) { return kCompiledArchitecture == 90 ? on_hopper : 0; }

struct LeaveAsCopied {
  __device__ void operator()(uint32_t /*stage*/, int /*step*/) const {}
};

/// Shared memory is a ring of stages, each holding the operands of one step. While one stage is multiplied, the copies
/// into the others are in flight. A step is cut into slices so that its copies are issued between the multiplications.
/// A Tile gives kStages, kStageBytes and kSlices, and the kernel gives two or three functions:
///
///   copy(stage, step, slice)   starts copying one slice of the step's operands to the address `stage`
///   multiply(stage, index)     does slice number `index` of the arithmetic on the operands at `stage`
///   amend(stage, step)         may change what this thread has copied, once it has landed and before others read it
template <class Tile, class Copy, class Multiply, class Amend = LeaveAsCopied>
__device__ __forceinline__ void main_loop(int steps, Copy copy, Multiply multiply, Amend amend = {}) {
  constexpr int kAhead = Tile::kStages - 1;
  constexpr int kCopySlices = kAhead > 1 ? Tile::kSlices : ceil_div(Tile::kSlices, 2);  // what is due next goes early
  static_assert(Tile::kStages * Tile::kStageBytes <= kAmpereSharedBytes);
  const uint32_t first = shared_address(shared_memory());
  const uint32_t last = first + kAhead * Tile::kStageBytes;
  const auto after = [&](uint32_t stage) { return stage == last ? first : stage + Tile::kStageBytes; };

#pragma unroll
  for (int step = 0; step < kAhead; ++step) {
    if (step < steps) copy(first + step * Tile::kStageBytes, step, Slice{0, 1});
    commit_copies();
  }
  uint32_t reading = first;
  uint32_t writing = last;
#pragma unroll 1
  for (int step = kAhead; step < steps; ++step) {
    wait_for_copies<kAhead - 1>();
    amend(reading, step - kAhead);
    __syncthreads();  // everyone's copies into `reading` have landed, and everyone has finished with `writing`
#pragma unroll
    for (int index = 0; index < Tile::kSlices; ++index) {
      multiply(reading, index);
      copy(writing, step, Slice{index, kCopySlices});
    }
    commit_copies();
    writing = reading;
    reading = after(reading);
  }
  // The last steps copy nothing. Giving them their own loop keeps the one above free of branches.
#pragma unroll 1
  for (int left = min(steps, kAhead); left > 0; --left) {
    wait_for_copies<kAhead - 1>();
    amend(reading, steps - left);
    __syncthreads();
#pragma unroll
    for (int index = 0; index < Tile::kSlices; ++index) multiply(reading, index);
    commit_copies();  // an empty group, to keep the count that the wait relies on
    reading = after(reading);
  }
  __syncthreads();  // the caller may now reuse shared memory
}

}  // namespace kerf::kernels
