// The forward pass and the input gradient on wgmma. tile_plan.h explains tiles, patches and taps.
//
// Work    A block walks its list of tiles. Warp 8 loads patches and warp 9 filters, each into a ring, and warps 0 to 7
//         are two warpgroups that multiply and store. The input gradient reads the same filter squares transposed.
// Bound   The tensor cores, for 3x3 filters. At 104 pixels a tap lasts 208 clocks, so every instruction in it counts.
#pragma once

#include "kerf/kernels/conv/hopper/piece_finisher.cuh"
#include "kerf/kernels/conv/hopper/ring.cuh"
#include "kerf/kernels/conv/hopper/tile_plan.h"
#include "kerf/kernels/conv/hopper/warpgroup.cuh"
#include "kerf/kernels/ptx/dependent_launch.cuh"
#include "kerf/kernels/ptx/tma.cuh"
#include "kerf/kernels/ptx/wgmma.cuh"

namespace kerf::kernels::hopper {

constexpr int kPatchWarp = 2 * kGroupWarps;
constexpr int kFilterWarp = kPatchWarp + 1;
constexpr int kTileThreads = (kFilterWarp + 1) * 32;

struct TileArguments {
  const Tile* tiles;
  const float* bias;  ///< optional
  float2* moments;    ///< optional
  Finishing finishing;
  bool accumulate;
  TileGeometry geometry;
  gpu::TensorMap source;
  gpu::TensorMap weights;  ///< {channel, tap, filter, 0}
  gpu::TensorMap result[kMaxPhases];
};

/// One thread's part in a block.
template <TileVariant Variant, bool Backward>
class TileWalker {
 public:
  __device__ __forceinline__ explicit TileWalker(const TileArguments& arguments)
      : arguments_(arguments), geometry_(arguments.geometry) {}

  __device__ __forceinline__ void run() {
    set_up();
    follow_previous_kernel();
    if (warp_ == kPatchWarp) {
      if (elect_one()) load_patches();
    } else if (warp_ == kFilterWarp) {
      if (elect_one()) load_filters();
    } else {
      compute_tiles();
    }
  }

 private:
  static constexpr int kPixels = Variant.pixels;
  static constexpr int kGroups = Variant.groups;
  static constexpr bool kTakeTurns = kGroups == 1;
  static constexpr int kPiece = Variant.piece_pixels();
  static constexpr int kStaged = Variant.staged_pixels();
  static constexpr uint32_t kPatchRingBytes = Variant.patch_ring_bytes();
  using Sums = float[kPixels / 2];

  // This may run under the previous kernel. The list of tiles is safe to read, as it was complete before any launch.
  __device__ __forceinline__ void set_up() {
    if (warp_ >= kPatchWarp - 1 && elect_one()) {
      const gpu::TensorMap& other = warp_ == kFilterWarp ? arguments_.weights : arguments_.result[0];
      tma_prefetch_map(warp_ == kPatchWarp ? arguments_.source : other);
    }
    if (warp_ == 0 && elect_one()) {
      filters_.init(kGroups * kGroupWarps);
      patches_.init(kGroups * kGroupWarps);
    }
    tile_ = arguments_.tiles[blockIdx.x];
    __syncthreads();
  }

  __device__ __forceinline__ bool take_next_tile() {
    if (tile_.next == 0) return false;
    tile_ = arguments_.tiles[tile_.next];
    return true;
  }

  // Calls visit(first source channel, patch), in the order that all three roles follow.
  template <class Visit>
  __device__ __forceinline__ void for_each_patch(Visit visit) const {
    for (int chunk = 0; chunk < geometry_.chunks; ++chunk) {
      int index = 0;
      for (uint64_t rest = tile_.patches; rest != 0; rest >>= 1, ++index) {
        if ((rest & 1) != 0) visit(chunk * kChunk, geometry_.patches[index]);
      }
    }
  }

  __device__ __forceinline__ void load_patches() {
    do {
      for_each_patch([&](int channel, Patch patch) {
        const int y = tile_.y * geometry_.step + patch.dy;
        const int x = tile_.x * geometry_.step + patch.dx;
        patches_.begin_fill(geometry_.patch_bytes);
        tma_load(patches_.address(), arguments_.source, {channel, tile_.image, y, x}, patches_.full());
        if (patches_.step == 0 && geometry_.halo != 0) patches_.wait_full();  // it lands sooner with none behind it
        ++patches_.step;
      });
    } while (take_next_tile());
  }

  __device__ __forceinline__ void load_filters() {
    do {
      for_each_patch([&](int from, Patch patch) {
#pragma unroll 1
        for (int t = patch.first_tap; t < patch.end_tap; ++t) {
          filters_.begin_fill(kGroups * kSquareBytes);
          for (int group = 0; group < kGroups; ++group) {
            const int to = tile_.channel + group * kChunk;
            const int4 at{Backward ? to : from, geometry_.taps[t].index, Backward ? from : to, 0};
            tma_load(filters_.address() + group * kSquareBytes, arguments_.weights, at, filters_.full());
          }
          ++filters_.step;
        }
      });
    } while (take_next_tile());
  }

  __device__ __forceinline__ void compute_tiles() {
    uint32_t turn = 0;
    do {
      if (!kTakeTurns || turn % 2 == group_) {
        compute_tile(turn);
      } else {
        patches_.step += __popcll(tile_.patches) * geometry_.chunks;
        filters_.step += tile_.taps * geometry_.chunks;
      }
      ++turn;
    } while (take_next_tile());
    if (leads_group()) tma_wait_for_reads<0>();
  }

  // Which of a tile's squares of filters is this warpgroup's.
  __device__ __forceinline__ uint32_t square() const { return kTakeTurns ? 0 : group_; }
  __device__ __forceinline__ int first_channel() const { return tile_.channel + square() * kChunk; }
  // A thread holds sums of two channels. Element e belongs to half e / 2 % 2.
  __device__ __forceinline__ int own_channel(int half) const {
    return first_channel() + warp_ % kGroupWarps * 16 + half * 8 + lane_ / 4;
  }

  __device__ __forceinline__ void compute_tile(uint32_t turn) {
    const bool has_bias = !Backward && arguments_.bias != nullptr;
    float bias[2] = {};  // fetched now, and added later: sums that do not start from zero make ptxas serialise wgmma
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      if (has_bias && own_channel(half) < geometry_.result.c) bias[half] = arguments_.bias[own_channel(half)];
    }
    Sums sums = {};
    multiply(sums, turn);
    if (has_bias) {
#pragma unroll
      for (int e = 0; e < kPixels / 2; ++e) sums[e] += bias[e / 2 % 2];
    }
    if (!Backward && arguments_.finishing.epilogue.has_work()) {
      finish(sums);
      return;
    }
    store(sums);
    if (!Backward && arguments_.moments != nullptr) leave_moments(sums);
  }

  __device__ __forceinline__ void multiply(Sums& sums, uint32_t turn) {
    pin(sums);
    // A parity tells only adjacent laps of a ring apart, so a warpgroup must not look at one before its turn.
    if (kTakeTurns && turn > 0) sync_numbered(kFirstFreeBarrier + group_, 2 * kGroupThreads);
    bool releases = false;  // until this tile has a previous slot
    for_each_patch([&](int /*channel*/, Patch patch) {
      const uint64_t pixels = descriptor(patches_.address(), geometry_.column_bytes);
      const uint64_t first = pixels + geometry_.taps[patch.first_tap].offset;
      patches_.wait_full();
      apply_tap(sums, first, releases);
      patches_.release_previous(releases);
      ++patches_.step;
      releases = lane_ == 0;
#pragma unroll 1
      for (int t = patch.first_tap + 1; t < patch.end_tap; ++t) {
        apply_tap(sums, pixels + geometry_.taps[t].offset, releases);
      }
    });
    if (kTakeTurns && tile_.next != 0) arrive_numbered(kFirstFreeBarrier + 1 - group_, 2 * kGroupThreads);
    wgmma_wait<0>();
    pin(sums);
    filters_.release_previous(releases);
    patches_.release_previous(releases);
  }

  __device__ __forceinline__ void apply_tap(Sums& sums, uint64_t pixels, bool releases) {
    const uint64_t first_slot = descriptor(filters_.start + square() * kSquareBytes, kRowGroupBytes);
    const uint64_t filters = first_slot + filters_.slot() * (filters_.slot_bytes / 16);
    filters_.wait_full();
    wgmma_fence();
#pragma unroll
    for (int k = 0; k < kChunk / 16; ++k) {
      wgmma<Backward, false>(sums, filters + k * kDepthStep<Backward>, pixels + k * kDepthStep<false>);
    }
    wgmma_commit();
    wgmma_wait<1>();
    filters_.release_previous(releases);
    ++filters_.step;
  }

  // The sums have a row for each channel and the result has one for each pixel, so they are transposed on the way.
  __device__ __forceinline__ uint32_t stage_piece(const Sums& sums, int first) const {
    const uint32_t own_place = swizzled(lane_ % 8, warp_ % kGroupWarps * 32 + lane_ / 8 % 2 * 16);
    const uint32_t staging = patches_.start + kPatchRingBytes + (group_ * kStaged + first % kStaged) * kRowBytes;
    if (leads_group()) tma_wait_for_reads<kStaged / kPiece - 1>();
    sync_group(group_);
#pragma unroll
    for (int pixel = 0; pixel < kPiece; pixel += 8) {
      stage_transposed(staging + pixel * kRowBytes + own_place, sums + (first + pixel) / 2);
    }
    fence_staged();
    sync_group(group_);
    return staging;
  }

  __device__ __forceinline__ void store(const Sums& sums) const {
#pragma unroll
    for (int first = 0; first < kPixels; first += kPiece) {
      const uint32_t staging = stage_piece(sums, first);
      if (leads_group()) send_piece(staging, first);
    }
  }

  __device__ __forceinline__ void finish(const Sums& sums) const {
#pragma unroll
    for (int first = 0; first < kPixels; first += kPiece) {
      const PieceFinisher<kPiece> piece(arguments_.finishing, geometry_, tile_, first_channel(), first);
      piece.finish(shared_memory() + (stage_piece(sums, first) - shared_));
    }
  }

  // Every element belongs to one piece, so adding is as repeatable as storing.
  __device__ __forceinline__ void send_piece(uint32_t staging, int first_pixel) const {
    const int4 at{first_channel(), tile_.image, tile_.y, tile_.x + (first_pixel >> geometry_.log_column)};
    if (Backward && arguments_.accumulate) {
      tma_add(staging, arguments_.result[tile_.phase], at);
    } else {
      tma_store(staging, arguments_.result[tile_.phase], at);
    }
  }

  // A column divides 32, so the tile's pixels 32 * i + lane share an image and a row, and those inside come first.
  __device__ __forceinline__ void zero_outside(Sums& sums) const {
    const Nhwc size = geometry_.result;
    const int image = tile_.image + (lane_ & ((1 << geometry_.log_images) - 1));
    const int y = tile_.y + ((lane_ & ((1 << geometry_.log_column) - 1)) >> geometry_.log_images);
    const uint32_t end = image < size.n && y < size.h ? (size.w - tile_.x) << geometry_.log_column : 0;
    if (!__any_sync(kWholeWarp, end < kPixels)) return;
    uint32_t inside = 0;  // a bit for each of 32 pixels, from this lane's first
#pragma unroll
    for (int e = 0; e < kPixels / 2; ++e) {
      if (e % 16 == 0) inside = __ballot_sync(kWholeWarp, 2 * e + lane_ < end) >> (lane_ % 4 * 2);
      sums[e] = ((inside >> (e % 16 / 4 * 8 + e % 2)) & 1) != 0 ? sums[e] : 0;
    }
  }

  __device__ __forceinline__ void leave_moments(Sums& sums) const {
    zero_outside(sums);
#pragma unroll
    for (int half = 0; half < 2; ++half) {
      float total = 0;
      float squares = 0;
#pragma unroll
      for (int e = 2 * half; e < kPixels / 2; e += 4) {
        total += sums[e] + sums[e + 1];
        squares = fmaf(sums[e], sums[e], fmaf(sums[e + 1], sums[e + 1], squares));
      }
#pragma unroll
      for (int distance = 1; distance <= 2; ++distance) {  // four neighbouring lanes share a channel
        total += __shfl_xor_sync(kWholeWarp, total, distance);
        squares += __shfl_xor_sync(kWholeWarp, squares, distance);
      }
      if (lane_ % 4 == 0 && own_channel(half) < geometry_.result.c) {
        arguments_.moments[tile_.row * geometry_.result.c + own_channel(half)] = {total, squares};
      }
    }
  }

  const TileArguments& arguments_;
  const TileGeometry& geometry_;
  const uint32_t warp_ = uniform(threadIdx.x / 32);
  const uint32_t lane_ = threadIdx.x % 32;
  const uint32_t group_ = warp_ / kGroupWarps;
  const uint32_t shared_ = uniform(shared_address(shared_memory()));
  Ring filters_{.barriers = shared_,
                .start = shared_ + kBarrierBytes,
                .slot_bytes = kGroups * kSquareBytes,
                .log_slots = kGroups == 1 ? 3 : 2};
  Ring patches_{.barriers = shared_ + Ring::kAllBarrierBytes,
                .start = filters_.start + kFilterRingBytes,
                .slot_bytes = kPatchRingBytes >> geometry_.log_patch_slots,
                .log_slots = static_cast<uint32_t>(geometry_.log_patch_slots)};
  Tile tile_;
};

template <int Pixels, int Groups, bool Backward>
__global__ void __launch_bounds__(kTileThreads, 1) convolve_tiles(const __grid_constant__ TileArguments arguments) {
  if constexpr (kCompiledArchitecture == 90) {
    TileWalker<TileVariant{Pixels, Groups}, Backward>(arguments).run();
  } else {
    __trap();
  }
}

}  // namespace kerf::kernels::hopper
