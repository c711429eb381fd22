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
  on_widest_lanes([&, shape, spacing]<int Widest>() {
    const int64_t down = shape.offset(0, spacing.height, 0);
    const int64_t across = shape.offset(0, 0, spacing.width);
    for (int tile = 0; tile < part.tiles.count; ++tile) {
      const Tiles::Corner corner = corner_of(part.tiles.first + tile);
      const int64_t start = shape.offset(corner.image, corner.y, corner.x);
      const auto is_inside = [&](int row, int column) {
        const int y = corner.y + row * spacing.height;
        const int x = corner.x + column * spacing.width;
        return y >= 0 && y < shape.h && x >= 0 && x < shape.w;
      };
      const auto transform_all = [&](auto is_there) {
        each_vector<Widest>(part.channels.count, [&]<int Count>(int channel) {
          const auto read = [&](int row, int column) {
            if (!is_there(row, column)) return Lanes<Count>{};
            return load_lanes<Count>(map + (start + channel + row * down + column * across));
          };
          transform<How>(read, transformed.vectors<Count>(tile, channel));
        });
      };
      if (is_inside(0, 0) && is_inside(kSide - 1, kSide - 1)) {
        transform_all([](int /*row*/, int /*column*/) { return true; });
      } else {
        transform_all(is_inside);
      }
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
