// An image too large for one pass is cut into overlapping tiles, whose probabilities fade into each other.
#pragma once

#include <functional>
#include <vector>

#include "kerf/kernels/metrics/metrics.h"

namespace kerf {

/// Where a tile lies along one axis, and its weight at each of its pixels. At every pixel, the tiles' weights sum to 1.
struct TileSpan {
  int begin = 0;
  std::vector<float> weights;

  int length() const { return static_cast<int>(weights.size()); }
};

constexpr int kSmallestTile = 64;
constexpr int kDefaultTile = 1024;

/// Tiles of about `side` pixels that overlap by at least a quarter, for a network that divides sides by `shrink`.
std::vector<TileSpan> tile_spans(int length, int side, int shrink = 1);
/// [1, h, w, C] from one image on the CPU.
Tensor cut_tile(const Tensor& image, const TileSpan& rows, const TileSpan& columns);

/// Some rows of one image, or all rows of a batch.
struct Band {
  int first_row = 0;
  int rows = 0;

  /// Those rows of [N, H, W, C].
  Tensor of(const Tensor& images) const;
};

/// As tile_spans takes them.
struct Tiling {
  int side = kDefaultTile;
  int shrink = 1;
};

using BandSink = std::function<void(const Tensor& logits, Band band)>;

/// `image` is [1, H, W, C] on the CPU. `probabilities` makes f32 [1, h, w, padded classes] of a tile [1, h, w, C].
/// The bands come from the top down, on the CPU, which holds the probabilities of one row of tiles at a time.
void blend_tiles(const Tensor& image, Tiling tiling, Labelling labelling,
                 const std::function<Tensor(const Tensor&)>& probabilities, const BandSink& sink);

}  // namespace kerf
