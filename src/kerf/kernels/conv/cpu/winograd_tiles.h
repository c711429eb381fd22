// How Winograd's tiles cover a batch, and the matrices that they are transformed into.
#pragma once

#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/conv/cpu/winograd_transforms.h"
#include "kerf/kernels/matrix/matrix.h"
#include "kerf/tensor/tensor.h"

namespace kerf::kernels::winograd {

/// The tiles of the map that a convolution writes. Under dilation, a tile's pixels lie as far apart as the taps.
class Tiles {
 public:
  /// The first pixel of a tile, or of the patch that it is made from.
  struct Corner {
    int image;
    int y;
    int x;
  };

  /// They cover the output if `is_forward`, and otherwise the input.
  Tiles(const ConvShape& shape, bool is_forward);

  int count() const { return static_cast<int>(images_ * down_.size() * across_.size()); }
  Size spacing() const { return spacing_; }
  Corner tile(int index) const;
  Corner patch(int index) const;

 private:
  int images_;
  Size spacing_;
  Size pad_;
  std::vector<int> down_;
  std::vector<int> across_;
};

/// A vector's worth of one row, in each of the 36 places. It serves as either end of a transform.
template <int Count>
struct PlaceVectors {
  float* first;
  int64_t apart;

  Lanes<Count> operator()(int row, int column) const { return load_lanes<Count>(at(row, column)); }
  void operator()(int row, int column, const Lanes<Count>& value) const { store_lanes<Count>(at(row, column), value); }
  float* at(int row, int column) const { return first + (row * kPatch + column) * apart; }
};

/// A matrix for each of the 36 places.
class PlaceMatrices {
 public:
  // With an odd height, the places fall into different sets of a cache.
  PlaceMatrices(int height, int width) : height_(height | 1), all_(kPlaces * height_, width) {}

  RowMatrix at(int place, int height) const { return all_.view().rows({place * height_, height}); }

  template <int Count>
  PlaceVectors<Count> vectors(int row, int column) const {
    return {all_.view()[row] + column, int64_t{height_} * all_.pitch()};
  }

 private:
  int height_;
  ScratchMatrix all_;
};

/// Some channels of some tiles, of a map that is zero all around.
struct MapPart {
  Tensor map;
  Stretch tiles;
  Stretch channels;
};

/// Both write matrices [tiles, channels].
void transform_patches(const Tiles& tiles, const MapPart& part, const PlaceMatrices& transformed);
void transform_result_gradients(const Tiles& tiles, const MapPart& part, const PlaceMatrices& transformed);

}  // namespace kerf::kernels::winograd
