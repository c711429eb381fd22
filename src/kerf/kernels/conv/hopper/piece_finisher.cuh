// The way out for a tile with a residual or an activation, which the copy engine cannot apply.
#pragma once

#include "kerf/kernels/conv/epilogue.cuh"
#include "kerf/kernels/conv/hopper/tile_plan.h"
#include "kerf/kernels/conv/hopper/warpgroup.cuh"

namespace kerf::kernels::hopper {

/// Where a forward pass's finished values go.
struct Finishing {
  bf16* result;
  VectorEpilogue epilogue;
};

/// One thread's part in taking a piece of `Pixels` from shared memory to the result. In each round, a warpgroup takes
/// 16 pixels, with eight threads to a pixel.
template <int Pixels>
class PieceFinisher {
 public:
  /// The piece starts at `first_pixel` of the tile. Its residuals are fetched now, to arrive while it is staged.
  __device__ __forceinline__ PieceFinisher(const Finishing& finishing, const TileGeometry& geometry, const Tile& tile,
                                           int first_channel, int first_pixel)
      : finishing_(finishing) {
    const Nhwc size = geometry.result;
    const int channel = first_channel + vector() * kPack;
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      const int pixel = first_pixel + row(round);
      const int image = tile.image + (pixel & ((1 << geometry.log_images) - 1));
      const int y = tile.y + ((pixel & ((1 << geometry.log_column) - 1)) >> geometry.log_images);
      const int x = tile.x + (pixel >> geometry.log_column);
      const bool is_inside = row(round) < Pixels && image < size.n && y < size.h && x < size.w && channel < size.c;
      places_[round] = is_inside ? ((image * size.h + y) * size.w + x) * size.c + channel : kOutside;
      fetched_[round] = is_inside ? finishing.epilogue.fetch(places_[round]) : Bf16Pairs{};
    }
  }

  __device__ __forceinline__ void finish(const unsigned char* staged) const {
#pragma unroll
    for (int round = 0; round < kRounds; ++round) {
      if (places_[round] == kOutside) continue;
      const uint32_t offset = swizzled(row(round), vector() * sizeof(Bf16Pairs));
      const Bf16Pairs sums = *reinterpret_cast<const Bf16Pairs*>(staged + offset);
      finishing_.epilogue.finish(finishing_.result + places_[round], sums, fetched_[round]);
    }
  }

 private:
  static constexpr int kVectors = kChunk / kPack;
  static constexpr int kRowsPerRound = kGroupThreads / kVectors;
  static constexpr int kRounds = ceil_div(Pixels, kRowsPerRound);
  static constexpr int kOutside = -1;

  __device__ static int vector() { return threadIdx.x % kVectors; }
  __device__ static int row(int round) { return round * kRowsPerRound + threadIdx.x % kGroupThreads / kVectors; }

  const Finishing& finishing_;
  int places_[kRounds];
  Bf16Pairs fetched_[kRounds];
};

}  // namespace kerf::kernels::hopper
