// The plan of a forward pass or an input gradient. The host lists the work, and the kernel only walks the list.
//
// Both passes make a `result` from a `source`. The result's channels run along wgmma's M and its pixels along N, which
// may be any multiple of 8: tiles of 200 or 104 pixels fill the card where powers of two do not.
//
// A patch is 64 channels of the source under a tile. It is loaded once, with its halo, and serves several taps, each of
// which starts at another place in it. Where the halo would be too large, every tap has a patch of its own, and a tile
// leaves out those that lie wholly in the padding.
#pragma once

#include <array>
#include <limits>
#include <span>
#include <vector>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/hopper/boxes.h"

namespace kerf::kernels::hopper {

constexpr int kMaxTaps = 49;
/// The input gradient of a stride of s is s * s dense convolutions, one for each phase of the result.
constexpr int kMaxPhases = 4;
constexpr int kFilterRingBytes = 8 * kSquareBytes;

/// A compiled form of the kernel. Shared memory holds the barriers, a ring of filter squares, a ring of patches, and
/// for each of two warpgroups the pieces in which a tile leaves.
struct TileVariant {
  int pixels;
  /// How many warpgroups share a tile, with 64 channels each. If one, the two take turns, so that one's stores run
  /// under the other's products.
  int groups;

  constexpr int channels() const { return groups * kChunk; }
  constexpr int piece_pixels() const {
    if (pixels == 256) return 64;
    return pixels == 200 ? 40 : pixels;
  }
  constexpr int staged_pixels() const { return pixels == 256 ? 128 : pixels; }
  constexpr int patch_ring_bytes() const {
    const int left = kSharedBytes - kBarrierBytes - kFilterRingBytes - 2 * staged_pixels() * kRowBytes;
    return left / kSquareBytes * kSquareBytes;
  }
  bool operator==(const TileVariant&) const = default;
};

inline constexpr std::array<TileVariant, 5> kTileVariants{{{256, 2}, {104, 2}, {256, 1}, {200, 1}, {104, 1}}};

struct Tap {
  uint32_t offset;  ///< where it starts in its patch, in the 16-byte units of a descriptor
  int index;        ///< its place in the filter
};

struct Patch {
  int16_t dy;  ///< its origin, from the tile's
  int16_t dx;
  int16_t first_tap;
  int16_t end_tap;
};

struct alignas(16) Tile {
  uint64_t patches;  ///< a bit for each that it needs
  int16_t image;     ///< its origin in the result, counted within its phase
  int16_t y;
  int16_t x;
  int16_t channel;
  int taps;  ///< in all its patches
  int phase;
  int row;   ///< of the moments
  int next;  ///< the same block's next tile, or 0
};

/// What all the tiles have in common.
struct TileGeometry {
  Nhwc result;
  int chunks;  ///< of the source's channels
  int step;    ///< source pixels from one result pixel to the next
  int log_images;
  int log_column;  ///< of a tile
  int patch_bytes;
  int column_bytes;  ///< from one group of 8 pixels of a tap to the next
  int log_patch_slots;
  int halo;
  Patch patches[kMaxTaps];
  Tap taps[kMaxTaps];
};

struct TilePlan {
  double clocks = std::numeric_limits<double>::infinity();  ///< an estimate, for choosing among plans
  TileVariant variant{};
  Box tile;
  Box patch;
  Nhwc source;
  int period = 1;  ///< result pixels from one of a phase to the next
  int rows = 0;    ///< of the moments
  TileGeometry geometry{};
};

/// The quickest plan on any of `variants`, and its tiles. Block b starts with tile b.
std::pair<TilePlan, std::vector<Tile>> plan_tiles(const ConvProblem& problem, std::span<const TileVariant> variants,
                                                  int multiprocessors);

}  // namespace kerf::kernels::hopper
