// A network's first convolution, whose image fills at most 4 of its 8 channels. At stride s, each s x s pixels become
// one cell of s * s * 4 channels, and the filter is cut up alike. That leaves a convolution at stride 1 with fewer
// zeros in it, for the other implementations to run: a 7x7 filter at stride 2 then takes 256 products instead of 392.
#include "kerf/kernels/conv/implementations.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

constexpr int kColours = kPack / 2;  // so a pack of a cell holds two neighbouring pixels

// How cells cover the pixels of an image, or the taps of a filter. The first cell starts in the padding.
struct CellGrid {
  Nhwc pixels;
  Nhwc cells;
  Divisor side;
  int pad_y = 0;
  int pad_x = 0;
};

template <class T>
struct GatherCells {
  const T* pixels;
  T* cells;
  CellGrid grid;
  PixelGrid places;

  KERF_HOST_DEVICE Pack pixel(int image, int y, int x) const {
    const bool is_inside = y >= 0 && y < grid.pixels.h && x >= 0 && x < grid.pixels.w;
    return is_inside ? load(pixels + grid.pixels.offset(image, y, x)) : Pack{};
  }

  KERF_HOST_DEVICE void operator()(int64_t cell, int pack) const {
    const PixelIndex at = places[cell];
    const int side = grid.side.value;
    const int row = static_cast<int>(grid.side.divide(2 * pack));
    const int y = at.y * side + row - grid.pad_y;
    const int x = at.x * side + 2 * pack - row * side - grid.pad_x;
    Pack both = pixel(at.image, y, x);
    const Pack right = pixel(at.image, y, x + 1);
#pragma unroll
    for (int colour = 0; colour < kColours; ++colour) both[kColours + colour] = right[colour];
    store(cells + cell * grid.cells.c + pack * kPack, both);
  }
};

// The way back, for the weights' gradient.
struct ScatterCells {
  const float* cells;
  float* taps;
  CellGrid grid;
  PixelGrid places;

  KERF_HOST_DEVICE void operator()(int64_t tap, int channel) const {
    const PixelIndex at = places[tap];
    const int side = grid.side.value;
    const float* cell = cells + grid.cells.offset(at.image, at.y / side, at.x / side);
    taps[tap * kPack + channel] =
        channel < kColours ? cell[(at.y % side * side + at.x % side) * kColours + channel] : 0;
  }
};

ConvShape shape_in_cells(const ConvShape& shape) {
  const auto axis = [](const ConvAxis& pixels) {
    const int taps = ceil_div(pixels.taps, pixels.stride);
    return ConvAxis{.size = pixels.outputs() + taps - 1, .taps = taps};
  };
  return {.batch = shape.batch,
          .channels = shape.y.stride * shape.x.stride * kColours,
          .filters = shape.filters,
          .y = axis(shape.y),
          .x = axis(shape.x)};
}

Tensor gather_cells(const Tensor& pixels, const CellGrid& grid) {
  Tensor cells = Tensor::empty(grid.cells, pixels.dtype(), pixels.device());
  dispatch_float(pixels.dtype(), [&]<class T>() {
    for_each(pixels.device(), Grid::of_packs(cells),
             GatherCells<T>{pixels.data<T>(), cells.data<T>(), grid, PixelGrid(grid.cells.size())});
  });
  return cells;
}

bool suits_cells(const ConvProblem& problem) {
  const ConvShape& shape = problem.shape;
  const bool is_image = shape.channels == kPack && shape.filled_channels > 0 && shape.filled_channels <= kColours;
  const bool has_even_cells = shape.y.stride == shape.x.stride && shape.x.stride % 2 == 0;
  const bool is_dense = shape.y.dilation == 1 && shape.x.dilation == 1;
  // A smaller saving does not pay for copying the image.
  const bool saves_a_quarter = 4 * shape_in_cells(shape).weights().numel() <= 3 * shape.weights().numel();
  return problem.pass != ConvPass::input_gradient && is_image && has_even_cells && is_dense && saves_a_quarter;
}

void run_in_cells(const ConvProblem& problem, const ConvTensors& tensors) {
  const ConvShape& shape = problem.shape;
  const ConvShape in_cells = shape_in_cells(shape);
  const ConvProblem cell_problem{problem.pass, in_cells, problem.dtype, problem.device};
  const CellGrid filter_grid{shape.weights(), in_cells.weights(), shape.x.stride};
  ConvTensors regrouped = tensors;
  regrouped.x = gather_cells(tensors.x, {shape.input(), in_cells.input(), shape.x.stride, shape.y.pad, shape.x.pad});
  if (problem.pass == ConvPass::forward) {
    regrouped.weights = gather_cells(tensors.weights, filter_grid);
    choose_conv(cell_problem).run(cell_problem, regrouped);
    return;
  }
  regrouped.weights = Tensor::empty(in_cells.weights(), DType::f32, problem.device);
  choose_conv(cell_problem).run(cell_problem, regrouped);
  for_each(problem.device, {shape.weights().pixels(), kPack},
           ScatterCells{regrouped.weights.data<float>(), tensors.weights.data<float>(), filter_grid,
                        PixelGrid(shape.weights().size())});
}

}  // namespace

std::vector<ConvImplementation> cell_convolutions() {
  return {{.name = "cells", .supports = suits_cells, .run = run_in_cells}};
}

}  // namespace kerf::kernels
