// The gather kernels' three views of a tensor as a matrix. In each, element (i, j) lies at row(i) + column(j).
#pragma once

#include <type_traits>

#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/tiles/tile_copier.cuh"

namespace kerf::kernels::mma {

/// A row-major matrix: the weights as [k][(tap, c)], or dy as [pixel][k].
struct Dense {
  const bf16* data;
  int rows;
  int columns;

  __device__ BoundedOperand source() const { return {data, rows, columns}; }
  __device__ Place row(int i) const { return {.offset = static_cast<unsigned>(i) * columns, .y = i}; }
  __device__ Place column(int j) const { return {.offset = static_cast<unsigned>(j), .x = j}; }
};

/// Along one axis of an image of `size` pixels, window i's tap t reads pixel i * stride + origin + t * dilation.
struct Windows {
  Divisor count;
  Divisor taps;
  int size;
  int stride;
  int origin;
  int dilation;
};

/// Neighbouring columns of a matrix.
struct ColumnRun {
  int first;
  int count;
};

/// An image as the matrix [window][(tap, channel)], which is never written out.
struct Im2col {
  const bf16* data;
  int rows;
  int columns;
  Windows y;
  Windows x;
  Divisor channels;

  __device__ BoundedOperand source() const { return {data, y.size, x.size}; }
  __device__ Place row(int i) const {
    const auto [image, window_y, window_x] = unflatten(i, y.count, x.count);
    const int top = window_y * y.stride + y.origin;
    const int left = window_x * x.stride + x.origin;
    return {((image * y.size + top) * x.size + left) * channels.value, i < rows ? top : kFarOutside, left};
  }
  __device__ Place column(int j) const {
    const auto [tap_y, tap_x, channel] = unflatten(j, x.taps, channels);
    const int down = tap_y * y.dilation;
    const int across = tap_x * x.dilation;
    return {(down * x.size + across) * channels.value + channel, j < columns ? down : kFarOutside, across};
  }

  /// Outside these columns, `count` rows from `first` on are zero: their taps lie above or below the image.
  __device__ ColumnRun nonzero_columns(int first, int count) const {
    const Index3 from = unflatten(first, y.count, x.count);
    const Index3 to = unflatten(min(first + count, rows) - 1, y.count, x.count);
    if (from.outer != to.outer) return {0, columns};  // the bottom of one image and the top of the next
    const auto meets_image = [&](int tap) {
      const int shift = y.origin + tap * y.dilation;
      return static_cast<int>(to.middle) * y.stride + shift >= 0 &&
             static_cast<int>(from.middle) * y.stride + shift < y.size;
    };
    int begin = 0;
    int end = y.taps.value;
    while (begin < end && !meets_image(begin)) ++begin;
    while (begin < end && !meets_image(end - 1)) --end;
    const int line = x.taps.value * channels.value;
    return {begin * line, min((end - begin) * line, columns)};
  }
};

/// An evenly spaced subset of the filter's taps, as the matrix [(tap, k)][c].
struct TapSubset {
  const bf16* first_tap;
  int rows;
  int columns;
  Divisor taps_across;
  Divisor filters;
  int down_pitch;
  int across_pitch;
  int filter_pitch;

  __device__ BoundedOperand source() const { return {first_tap, rows, columns}; }
  __device__ Place row(int i) const {
    const auto [tap_y, tap_x, k] = unflatten(i, taps_across, filters);
    return {.offset = tap_y * down_pitch + tap_x * across_pitch + k * filter_pitch, .y = i};
  }
  __device__ Place column(int j) const { return {.offset = static_cast<unsigned>(j), .x = j}; }
};

/// The loader for any of them: a tile that advances by `Depth` a step, along the columns, or if Transposed the rows.
template <class Matrix, int Extent, int Depth, bool Transposed>
struct MatrixLoader {
  using Layout = std::conditional_t<Transposed, Swizzled<Depth, Extent>, Swizzled<Extent, Depth>>;
  Matrix matrix;
  int first_index;
  int first_depth;

  __device__ BoundedOperand source() const { return matrix.source(); }
  __device__ Place fixed(int row, int column) const {
    return Transposed ? matrix.column(first_index + column) : matrix.row(first_index + row);
  }
  __device__ Place moving(int step, int row, int column) const {
    const int depth = first_depth + step * Depth;
    return Transposed ? matrix.row(depth + row) : matrix.column(depth + column);
  }
};

}  // namespace kerf::kernels::mma
