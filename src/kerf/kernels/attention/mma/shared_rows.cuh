// One head's tokens in shared memory.
#pragma once

#include "kerf/kernels/attention/head.h"
#include "kerf/kernels/ptx/cp_async.cuh"
#include "kerf/kernels/ptx/cuda.cuh"
#include "kerf/kernels/tiles/fragment.cuh"
#include "kerf/kernels/tiles/swizzled.cuh"

namespace kerf::kernels::attention {

constexpr int kLanes = 32;

__device__ __forceinline__ int lane_index() { return threadIdx.x % kLanes; }
__device__ __forceinline__ int warp_index() { return threadIdx.x / kLanes; }

/// An array of these is a swizzled tile. As the swizzle repeats, a pointer to any eighth row is one too.
template <int D>
struct alignas(sizeof(bf16) * D) SharedRow {
  bf16 elements[D];
};

template <int D>
__device__ __forceinline__ uint32_t offset_in(const SharedRow<D>* /*rows*/, unsigned row, unsigned vector) {
  return Swizzled<kQuarter, D>::offset(row, vector);
}

template <int D>
__device__ __forceinline__ uint32_t address_in(const SharedRow<D>* rows, unsigned row, unsigned vector) {
  return shared_address(rows) + offset_in(rows, row, vector);
}

/// `Threads` neighbouring threads start to copy `Rows` rows, from token `first` on. Those past the end become zeros.
template <int Rows, int Threads, int D>
__device__ __forceinline__ void copy_rows(SharedRow<D>* to, TokenRows<bf16> from, int first) {
  constexpr int kThreadsPerRow = D / kVector;
  constexpr int kRowsPerPass = Threads / kThreadsPerRow;
  const int row = threadIdx.x % Threads / kThreadsPerRow;
  const int vector = threadIdx.x % kThreadsPerRow;
#pragma unroll
  for (int skip = 0; skip < Rows; skip += kRowsPerPass) {
    if (Rows % kRowsPerPass == 0 || row + skip < Rows) {
      const int token = first + row + skip;
      const uint32_t place = address_in(to + skip / kQuarter * kQuarter, row + skip % kQuarter, vector);
      copy_async(place, from.at(token, vector * kVector), token < from.count);
    }
  }
}

/// Waits until the warp can read all that it has copied, except for the newest `Pending` groups.
template <int Pending>
__device__ __forceinline__ void wait_for_warp_copies() {
  wait_for_copies<Pending>();
  __syncwarp();
}

constexpr int kKeyTile = 64;
constexpr int kStages = 3;

template <int D>
struct KeyTile {
  SharedRow<D> k[kKeyTile];
  SharedRow<D> v[kKeyTile];
};

/// Passes all of a head's keys and values through a ring: the block works on one tile while others are on their way.
template <int D, int Threads>
struct KeyStream {
  KeyTile<D>* ring;
  TokenRows<bf16> k;
  TokenRows<bf16> v;

  /// Requests the first tiles, and waits for whatever the warp had begun to copy before them.
  __device__ __forceinline__ void start() const {
    commit_copies();
#pragma unroll
    for (int tile = 0; tile < kStages - 1; ++tile) request(tile);
    wait_for_warp_copies<kStages - 1>();
  }

  /// Calls visit(tile, its number of real keys). The loop passes a constant, so its copy of `visit` masks nothing.
  template <class Visit>
  __device__ __forceinline__ void for_each_tile(Visit visit) const {
    const int whole_tiles = k.count / kKeyTile;
#pragma unroll 1
    for (int tile = 0; tile < whole_tiles; ++tile) {
      wait_for_warp_copies<kStages - 2>();
      __syncthreads();  // every warp's share of this tile has landed, and every warp is done with the previous tile
      request(tile + kStages - 1);
      visit(ring[tile % kStages], kKeyTile);
    }
    if (k.count % kKeyTile != 0) {
      wait_for_warp_copies<0>();
      __syncthreads();
      visit(ring[whole_tiles % kStages], k.count % kKeyTile);
    }
  }

 private:
  __device__ __forceinline__ void request(int tile) const {
    if (tile * kKeyTile < k.count) {
      copy_rows<kKeyTile, Threads>(ring[tile % kStages].k, k, tile * kKeyTile);
      copy_rows<kKeyTile, Threads>(ring[tile % kStages].v, v, tile * kKeyTile);
    }
    commit_copies();  // even if empty, so that the number of pending groups is always the same
  }
};

}  // namespace kerf::kernels::attention
