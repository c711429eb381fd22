// How Hopper's convolutions cut boxes from activations, and lay them out in shared memory.
//
// A box lands as [x][y][image][64 channels]: a row of 128 bytes for each pixel. A column of 8 pixels, drawn from one
// image or from several, is then one of wgmma's groups of 8 rows, so a box may have any width.
#pragma once

#include "kerf/tensor/gpu.h"
#include "kerf/tensor/tensor.h"

namespace kerf::kernels::hopper {

constexpr int kChunk = 64;  ///< the channels in a row, and the rows of a wgmma's left operand
constexpr int kRowBytes = kChunk * sizeof(bf16);
constexpr int kRowGroupBytes = 8 * kRowBytes;
constexpr int kSquareBytes = kChunk * kRowBytes;

constexpr int kSharedBytes = 227 * 1024;
constexpr int kBarrierBytes = 1024;  ///< at the start of shared memory

/// A box's extent in pixels.
struct Box {
  int images = 0;
  int height = 0;
  int width = 0;

  constexpr int column() const { return images * height; }
  constexpr int bytes() const { return column() * width * kRowBytes; }
};

/// Which pixels of a tensor a map sees: from (y, x) on, every `period`-th along both axes.
struct Lattice {
  int period = 1;
  int y = 0;
  int x = 0;
};

/// A map whose boxes take every `step`-th pixel of the lattice. Its coordinates are {channel, image, y, x}.
inline gpu::TensorMap box_map(const Tensor& tensor, Nhwc size, Box box, int step = 1, Lattice lattice = {}) {
  return gpu::make_tensor_map({
      .data = tensor.data<bf16>() + size.offset(0, lattice.y, lattice.x),
      .sizes = {size.c, size.n, ceil_div(size.h - lattice.y, lattice.period),
                ceil_div(size.w - lattice.x, lattice.period)},
      .pitches = {size.offset(1, 0, 0), size.offset(0, lattice.period, 0), size.offset(0, 0, lattice.period)},
      .box = {kChunk, box.images, box.height, box.width},
      .steps = {1, 1, step, step},
  });
}

}  // namespace kerf::kernels::hopper
