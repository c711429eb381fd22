// Cuts images into overlapping windows of one size, and fades the windows' results into each other.
#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf {

/// A window's say at one of its pixels along an axis. Near its edge it sees padding in place of the image, so its say
/// grows with the distance from there.
KERF_HOST_DEVICE float fade_weight(int at, int window) {
  const auto distance = static_cast<float>(at + 1 < window - at ? at + 1 : window - at);
  return distance * distance;
}

/// Windows along one axis. They overlap by a quarter, and the last one ends with the image.
struct WindowAxis {
  int length = 0;
  int window = 0;  ///< at most `length`

  /// An axis that is longer than a window by no more than this is left whole.
  static int most_excess(int window) { return window / 2; }
  static WindowAxis over(int length, int window) {
    return {length, length - window > most_excess(window) ? window : length};
  }

  KERF_HOST_DEVICE int step() const { return window - window / 4; }
  KERF_HOST_DEVICE int count() const { return ceil_div(length - window, step()) + 1; }
  KERF_HOST_DEVICE int begin(int index) const { return index + 1 < count() ? index * step() : length - window; }
};

/// An image's windows are numbered row by row, and a batch's image by image.
struct WindowGrid {
  WindowAxis rows;
  WindowAxis columns;

  static WindowGrid over(Size image, Size window) {
    return {WindowAxis::over(image.height, window.height), WindowAxis::over(image.width, window.width)};
  }

  Size image() const { return {rows.length, columns.length}; }
  Size window() const { return {rows.window, columns.window}; }
  KERF_HOST_DEVICE int count() const { return rows.count() * columns.count(); }
};

namespace kernels {

/// [N * grid.count(), h, w, C] from [N, H, W, C], of f32 or bf16 with C a multiple of 8.
Tensor cut_windows(const Tensor& images, WindowGrid grid);
/// The way back: each pixel is the mean of the windows that hold it, weighted by fade_weight along both axes.
Tensor blend_windows(const Tensor& windows, WindowGrid grid);

}  // namespace kernels
}  // namespace kerf
