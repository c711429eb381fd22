#include "kerf/eval/tiles.h"

#include <algorithm>
#include <cstring>

#include "kerf/base/log.h"
#include "kerf/kernels/resample/window_grid.h"

namespace kerf {
namespace {

/// The networks halve an image five times. Tiles that start on this grid agree on where the halving falls.
constexpr int kAlignment = 32;

/// The band's first row is the tile's.
void add_tile(const Tensor& band, const Tensor& tile, const TileSpan& rows, const TileSpan& columns) {
  const Nhwc band_shape = band.nhwc();
  const Nhwc shape = tile.nhwc();
  float* const sums = band.data<float>();
  const float* const values = tile.data<float>();
#pragma omp parallel for
  for (int y = 0; y < shape.h; ++y) {
    for (int x = 0; x < shape.w; ++x) {
      const float weight = rows.weights[y] * columns.weights[x];
      float* const sum = sums + band_shape.offset(0, y, columns.begin + x);
      const float* const value = values + shape.offset(0, y, x);
      for (int channel = 0; channel < shape.c; ++channel) sum[channel] += weight * value[channel];
    }
  }
}

/// Moves the later rows up, and clears those that come free.
void drop_rows(const Tensor& band, int rows) {
  const std::span values = band.span<float>();
  const auto end = std::shift_left(values.begin(), values.end(), band.nhwc().offset(0, rows, 0));
  std::fill(end, values.end(), 0.f);
}

}  // namespace

Tensor cut_tile(const Tensor& image, const TileSpan& rows, const TileSpan& columns) {
  const Nhwc shape = image.nhwc();
  const Tensor tile = Tensor::empty({1, rows.length(), columns.length(), shape.c}, image.dtype());
  const size_t row_bytes = tile.byte_count() / rows.length();
  for (int y = 0; y < rows.length(); ++y) {
    const int64_t first = shape.offset(0, rows.begin + y, columns.begin);
    std::memcpy(tile.bytes() + y * row_bytes, image.bytes() + first * size_of(image.dtype()), row_bytes);
  }
  return tile;
}

Tensor Band::of(const Tensor& images) const {
  const Nhwc shape = images.nhwc();
  if (rows == shape.h) return images;
  return images.view({shape.h, shape.w, shape.c}).slice(first_row, rows).view({1, rows, shape.w, shape.c});
}

std::vector<TileSpan> tile_spans(int length, int side, int shrink) {
  const int grid = kAlignment * shrink;
  const int tile = round_up(std::max(side, kSmallestTile * shrink), shrink);
  const int step = tile * 3 / 4 / grid * grid;
  const int last_begin = round_up(std::max(length - tile, 0), grid);
  std::vector<TileSpan> spans;
  for (int begin = 0; begin < last_begin; begin += step) spans.push_back({begin, std::vector<float>(tile)});
  spans.push_back({last_begin, std::vector<float>(length - last_begin)});

  std::vector<float> totals(length);
  for (TileSpan& span : spans) {
    for (int at = 0; at < span.length(); ++at) {
      span.weights[at] = fade_weight(at, span.length());
      totals[span.begin + at] += span.weights[at];
    }
  }
  for (TileSpan& span : spans) {
    for (int at = 0; at < span.length(); ++at) span.weights[at] /= totals[span.begin + at];
  }
  return spans;
}

void blend_tiles(const Tensor& image, Tiling tiling, Labelling labelling,
                 const std::function<Tensor(const Tensor&)>& probabilities, const BandSink& sink) {
  const Nhwc shape = image.nhwc();
  const std::vector<TileSpan> tile_rows = tile_spans(shape.h, tiling.side, tiling.shrink);
  const std::vector<TileSpan> tile_columns = tile_spans(shape.w, tiling.side, tiling.shrink);
  const int channels = round_up(labelling.classes, kChannelMultiple);
  const Tensor band = Tensor::zeros({1, tile_rows.front().length(), shape.w, channels}, DType::f32);

  Progress progress("tiles", std::ssize(tile_rows) * std::ssize(tile_columns), "tiles");
  for (size_t index = 0; index < tile_rows.size(); ++index) {
    const TileSpan& rows = tile_rows[index];
    for (const TileSpan& columns : tile_columns) {
      add_tile(band, probabilities(cut_tile(image, rows, columns)).to(Device::cpu), rows, columns);
      progress.advance();
    }
    const int finished = (index + 1 < tile_rows.size() ? tile_rows[index + 1].begin : shape.h) - rows.begin;
    const Tensor logits = Band{0, finished}.of(band);
    kernels::probabilities_to_logits(logits, labelling);
    sink(logits, {rows.begin, finished});
    drop_rows(band, finished);
  }
}

}  // namespace kerf
