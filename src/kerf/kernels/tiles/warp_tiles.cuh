// From a tile in shared memory to the tensor cores, and the sums that they leave in registers.
#pragma once

#include "kerf/kernels/ptx/mma.cuh"
#include "kerf/kernels/ptx/opaque.cuh"
#include "kerf/kernels/tiles/swizzled.cuh"

namespace kerf::kernels {

constexpr int kWarp = 32;

__device__ inline unsigned lane_index() { return threadIdx.x % kWarp; }
__device__ inline unsigned warp_index() { return threadIdx.x / kWarp; }

/// A kernel on mma.sync starts with `if (!has_mma()) return;`, which leaves only a trap in its code for Turing.
__device__ __forceinline__ bool has_mma() {
  if (kCompiledArchitecture < 80) __trap();
  return kCompiledArchitecture >= 80;
}

/// The factors of add_product().
enum class Factor { a, b };

/// Reads one warp's fragments from a tile stored as [index][depth], or if Transposed as [depth][index].
/// The index is the result's row for factor a, and its column for factor b.
template <Factor Which, class Layout, bool Transposed>
class FragmentReader {
 public:
  /// The tile lies `start` bytes into a stage, and the warp's part of it begins at (index, depth).
  __device__ __forceinline__ FragmentReader(unsigned start, unsigned index, unsigned depth = 0) : start_(start) {
    // mma wants a's quarters with the index running first, and b's with the depth running first.
    constexpr bool kDownFirst = (Which == Factor::a) != Transposed;
    const unsigned quarter = lane_index() / kQuarter;
    const unsigned down = kDownFirst ? quarter % 2 : quarter / 2;
    const unsigned across = kDownFirst ? quarter / 2 : quarter % 2;
    row_ = (Transposed ? depth : index) + down * kQuarter + lane_index() % kQuarter;
    vector_ = (Transposed ? index : depth) / kVector + across;
  }

  /// The fragment at (index, depth) in the warp's part. Where several such tiles follow each other, `tile` picks one.
  __device__ __forceinline__ Fragment load(uint32_t stage, int index, int depth, int tile = 0) const {
    const int row = Transposed ? depth : index;
    const int vector = (Transposed ? index : depth) / kVector;
    // Whole periods of the swizzle become a constant in the instruction, so that many loads share one register.
    const int rest = row % kBankVectors;
    const uint32_t shared_part = opaque(stage + opaque(start_ + Layout::offset(row_ + rest, vector_ + vector)));
    return load_fragment<Transposed>(shared_part + (row - rest) * Layout::kRowBytes + tile * Layout::kBytes);
  }

 private:
  unsigned start_;
  unsigned row_;
  unsigned vector_;
};

/// A block's tile of the result, in registers, divided among a grid of warps.
template <int Rows, int Columns, int WarpsDown, int WarpsAcross>
struct ResultTile {
  static constexpr int kRows = Rows;
  static constexpr int kColumns = Columns;
  static constexpr int kWarps = WarpsDown * WarpsAcross;
  static constexpr int kThreads = kWarps * kWarp;
  static constexpr int kDown = Rows / WarpsDown / kFragment;  ///< a warp's accumulators
  static constexpr int kAcross = Columns / WarpsAcross / kFragment;

  Accumulator parts[kDown][kAcross];

  /// Where this warp's parts[down][across] starts in the tile.
  __device__ static unsigned row(int down) { return (warp_index() / WarpsAcross * kDown + down) * kFragment; }
  __device__ static unsigned column(int across) { return (warp_index() % WarpsAcross * kAcross + across) * kFragment; }

  /// Calls visit(row, column, float2& pair) for each pair of adjacent columns that this thread holds.
  template <class Visit>
  __device__ __forceinline__ void for_each_pair(Visit visit) {
#pragma unroll
    for (int down = 0; down < 2 * kDown; ++down) {
#pragma unroll
      for (int across = 0; across < 2 * kAcross; ++across) {
        visit(row(down / 2) + down % 2 * kQuarter + lane_index() / 4,
              column(across / 2) + across % 2 * kQuarter + lane_index() % 4 * 2,
              parts[down / 2][across / 2].quarters[down % 2][across % 2]);
      }
    }
  }
};

}  // namespace kerf::kernels
