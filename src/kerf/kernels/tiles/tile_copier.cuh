// From global memory to a tile in shared memory.
#pragma once

#include "kerf/kernels/ptx/cp_async.cuh"
#include "kerf/kernels/ptx/opaque.cuh"
#include "kerf/kernels/tiles/swizzled.cuh"

namespace kerf::kernels {

/// A position in an operand, or a displacement: its offset in elements, and up to three coordinates to test against the
/// operand's bounds. The offset is unsigned because the terms of a sum may wrap around.
struct Place {
  unsigned offset;
  int y = 0;
  int x = 0;
  int c = 0;

  __device__ Place operator+(Place other) const {
    return {offset + other.offset, y + other.y, x + other.x, c + other.c};
  }
};

constexpr int kFarOutside = -(1 << 29);  ///< a coordinate that stays out of bounds, whatever is added to it

/// An operand in global memory. Outside its bounds it reads as zeros.
struct BoundedOperand {
  const bf16* data;
  int height = 1;
  int width = 1;
  int channels = 1;

  __device__ __forceinline__ uint32_t contains(Place at) const {
    const auto inside = [](unsigned index, unsigned size) -> uint32_t { return index < size; };
    return inside(at.y, height) & inside(at.x, width) & inside(at.c, channels);
  }

  /// Starts copying one vector to the shared address `to`.
  __device__ __forceinline__ void copy_vector(uint32_t to, Place at) const {
    copy_async(to, data + at.offset, contains(at));
  }
};

/// One of `count` equal parts of a step's copies.
struct Slice {
  int index;
  int count;
};

/// Fills one operand's tile at every step; in each round, every thread of the block copies one vector. The loader says
/// where the tile's element (row, column) comes from, as the sum of two terms. It has these members:
///
///   Layout                            the tile in shared memory
///   BoundedOperand source()           the operand in global memory
///   Place fixed(row, column)          the term that is worked out once and kept in registers
///   Place moving(step, row, column)   the term that is worked out at every step
template <class Loader, int Threads>
class TileCopier {
 public:
  using Layout = typename Loader::Layout;

  /// The tile lies `start` bytes into a stage.
  __device__ __forceinline__ TileCopier(unsigned start, const Loader& loader) : loader_(loader) {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const Place place = loader.fixed(row(round), vector(round) * kVector);
      from_[round] = {opaque(place.offset), opaque(place.y), opaque(place.x), opaque(place.c)};
      const unsigned rows_further = row(round) - row(0);  // a constant, so rounds can share an address register
      to_[round] = start + Layout::offset(opaque(row(0)) + rows_further, vector(round));
    }
  }

  __device__ __forceinline__ void copy(uint32_t stage, int step, Slice slice) const {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      if (round * slice.count / kRounds != slice.index) continue;
      const Place from = place(step, round);
      if (row(round) < Layout::kRows) loader_.source().copy_vector(stage + to_[round], from);
    }
  }

  /// Calls visit(shared address) for each vector that this thread has copied from within the operand's bounds.
  template <class Visit>
  __device__ __forceinline__ void for_each_own(uint32_t stage, int step, Visit visit) const {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      if (row(round) < Layout::kRows && loader_.source().contains(place(step, round))) visit(stage + to_[round]);
    }
  }

  /// The first channel of all those vectors.
  __device__ __forceinline__ int own_channel(int step) const {
    static_assert(kRoundsAcross == 1);
    return place(step, 0).c;
  }

 private:
  static constexpr int kAcross = Layout::kPermuted;  // threads side by side in a row
  static constexpr int kDown = Threads / kAcross;
  static constexpr int kRoundsAcross = Layout::kVectors / kAcross;
  static constexpr int kRounds = ceil_div(Layout::kRows, kDown) * kRoundsAcross;

  __device__ static unsigned thread() { return threadIdx.x % Threads; }  // tells the compiler the range
  __device__ static unsigned row(int round) { return round / kRoundsAcross * kDown + thread() / kAcross; }
  __device__ static unsigned vector(int round) { return round % kRoundsAcross * kAcross + thread() % kAcross; }

  __device__ __forceinline__ Place place(int step, int round) const {
    return from_[round] + loader_.moving(step, row(round), vector(round) * kVector);
  }

  Loader loader_;
  Place from_[kRounds];
  unsigned to_[kRounds];
};

}  // namespace kerf::kernels
