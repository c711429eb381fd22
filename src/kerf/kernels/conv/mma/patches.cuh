// What the patch kernels share: how tiles of pixels cover a batch, and how a patch lies in shared memory.
#pragma once

#include "kerf/kernels/conv/mma/plan.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/tiles/fragment.cuh"
#include "kerf/kernels/tiles/tile_copier.cuh"

namespace kerf::kernels::mma {

/// A batch of feature maps in global memory.
struct Images {
  const bf16* data;
  Nhwc size;

  __device__ BoundedOperand source() const { return {data, size.h, size.w, size.c}; }
  __device__ Place place(PixelIndex at, int c) const {
    return {((static_cast<unsigned>(at.image) * size.h + at.y) * size.w + at.x) * size.c + c, at.y, at.x, c};
  }
};

/// How tiles of pixels cover a batch.
struct Tiling {
  int count;
  PixelGrid tiles;
  Size pixels;  ///< of a tile
  /// Where a tile's patch starts, relative to the tile.
  int origin_y;
  int origin_x;

  explicit Tiling(const Plan& plan)
      : count(plan.pixel_tiles), tiles(tiles_per_image(plan.shape, *plan.kernel)), pixels(plan.kernel->pixels) {
    const bool backward = plan.kernel->pass == ConvPass::input_gradient;
    origin_y = backward ? plan.shape.y.pad - kHalo : -plan.shape.y.pad;
    origin_x = backward ? plan.shape.x.pad - kHalo : -plan.shape.x.pad;
  }

  __device__ PixelIndex corner(int tile) const {
    const PixelIndex index = tiles[tile];
    return {index.image, index.y * pixels.height, index.x * pixels.width};
  }
};

/// A tile of pixels is a grid of strips. A warp works on one strip: `Lines` lines of 16 pixels, a fragment to a line.
/// A line loaded from shared memory serves three taps, one above the other.
template <int Lines, int Down, int Across>
struct StripGrid {
  static constexpr int kLines = Lines;
  static constexpr int kCount = Down * Across;
  static constexpr int kHeight = Down * Lines;
  static constexpr int kWidth = Across * kFragment;

  __device__ static unsigned top(unsigned strip) { return strip / Across * Lines; }
  __device__ static unsigned left(unsigned strip) { return strip % Across * kFragment; }
};

/// A patch in shared memory, as [pixel][channel]. Each line of pixels is a tile of its own, so moving down a line adds
/// a constant to an address.
template <int Height, int Width, int Channels>
struct PatchLayout {
  using Line = Swizzled<Width, Channels>;
  static constexpr int kRows = Height * Width;
  static constexpr int kChannels = Channels;
  static constexpr int kVectors = Line::kVectors;
  static constexpr int kPermuted = Line::kPermuted;
  static constexpr int kBytes = round_up(Height * Line::kBytes, kBankVectors* kVectorBytes);

  __device__ static unsigned offset(unsigned row, unsigned vector) {
    return opaque(row / Width * Line::kBytes + Line::offset(row % Width, vector));
  }
  __device__ static PixelIndex pixel(PixelIndex corner, unsigned row) {
    return {corner.image, corner.y + static_cast<int>(row / Width), corner.x + static_cast<int>(row % Width)};
  }
};

}  // namespace kerf::kernels::mma
