#include "kerf/kernels/conv/cpu/winograd_tiles.h"

#include <algorithm>

#include "kerf/kernels/matrix/widest.h"

namespace kerf::kernels::winograd {
namespace {

std::vector<int> tile_starts(int size, int spacing) {
  std::vector<int> starts;
  for (int group = 0; group < size; group += kTile * spacing) {
    for (int start = group; start < std::min(group + spacing, size); ++start) starts.push_back(start);
  }
  return starts;
}

// The input gradient is a convolution too, with the filter turned round.
int pad_of(const ConvAxis& axis, bool is_forward) {
  return is_forward ? axis.pad : (kTaps - 1) * axis.dilation - axis.pad;
}

// Transforms the square of pixels from corner_of(tile), for each tile.
template <const auto& How, class T, class CornerOf>
void transform_squares(const MapPart& part, Size spacing, CornerOf corner_of, const PlaceMatrices& transformed) {
  constexpr int kSide = How.kColumns;
  const Nhwc shape = part.map.nhwc();
  const T* map = part.map.data<T>() + part.channels.first;
  const std::vector<T> zeros(part.channels.count);
  on_widest_lanes([&]<int Widest>() {
    for (int tile = 0; tile < part.tiles.count; ++tile) {
      const Tiles::Corner corner = corner_of(part.tiles.first + tile);
      const T* pixels[kSide][kSide];
      for (int row = 0; row < kSide; ++row) {
        const int y = corner.y + row * spacing.height;
        for (int column = 0; column < kSide; ++column) {
          const int x = corner.x + column * spacing.width;
          const bool is_inside = y >= 0 && y < shape.h && x >= 0 && x < shape.w;
          pixels[row][column] = is_inside ? map + shape.offset(corner.image, y, x) : zeros.data();
        }
      }
      each_vector<Widest>(part.channels.count, [&]<int Count>(int channel) {
        transform<How>([&](int row, int column) { return load_lanes<Count>(pixels[row][column] + channel); },
                       transformed.vectors<Count>(tile, channel));
      });
    }
  });
}

}  // namespace

Tiles::Tiles(const ConvShape& shape, bool is_forward)
    : images_(shape.batch),
      spacing_{shape.y.dilation, shape.x.dilation},
      pad_{pad_of(shape.y, is_forward), pad_of(shape.x, is_forward)},
      down_(tile_starts(is_forward ? shape.y.outputs() : shape.y.size, shape.y.dilation)),
      across_(tile_starts(is_forward ? shape.x.outputs() : shape.x.size, shape.x.dilation)) {}

Tiles::Corner Tiles::tile(int index) const {
  const auto columns = static_cast<int>(across_.size());
  const auto rows = static_cast<int>(down_.size());
  return {index / columns / rows, down_[index / columns % rows], across_[index % columns]};
}

Tiles::Corner Tiles::patch(int index) const {
  const Corner own = tile(index);
  return {own.image, own.y - pad_.height, own.x - pad_.width};
}

void transform_patches(const Tiles& tiles, const MapPart& part, const PlaceMatrices& transformed) {
  const auto corner_of = [&](int index) { return tiles.patch(index); };
  dispatch_float(part.map.dtype(),
                 [&]<class T>() { transform_squares<kOfPatch, T>(part, tiles.spacing(), corner_of, transformed); });
}

void transform_result_gradients(const Tiles& tiles, const MapPart& part, const PlaceMatrices& transformed) {
  const auto corner_of = [&](int index) { return tiles.tile(index); };
  dispatch_float(part.map.dtype(), [&]<class T>() {
    transform_squares<kOfResultGradients, T>(part, tiles.spacing(), corner_of, transformed);
  });
}

}  // namespace kerf::kernels::winograd
