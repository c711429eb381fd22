// The convolution for any card, type and shape: a matrix product in shared-memory tiles, on the ordinary f32 units.
//
//   result[row][column] = sum over depth of a[row][depth] * b[column][depth]
//
//   pass              row        column     depth
//   forward           y's pixel  k          (tap, c)
//   input gradient    x's pixel  c          (tap, k)
//   weight gradient   k          (tap, c)   y's pixel
//
// Work    A block computes 64 x 64 results, and a thread 8 x 8 of them. Offsets are 64-bit.
// Bound   Arithmetic. At stride u the input gradient also multiplies the gaps, which is u * u times the work.
#include "kerf/kernels/conv/implementations.h"

#ifdef KERF_GPU
#include <algorithm>

#include "kerf/kernels/conv/add_partials.h"
#include "kerf/kernels/conv/epilogue.cuh"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {
namespace {

constexpr int kSide = 64;   // of a block's tile of the result
constexpr int kDepth = 16;  // of one step
constexpr int kPacksAcross = kSide / kPack;
constexpr int kThreads = kPacksAcross * kPacksAcross;

// ---- Tensors seen as matrices. at(i, j) is the pack that starts there; it lies within rows and columns. ----

template <class T>
struct RowMajor {
  const T* data;
  int rows;
  int columns;

  __device__ Pack at(int i, int j) const { return load(data + int64_t{i} * columns + j); }
};

// x as [y's pixel][(tap, c)], or if Backward, dy as [x's pixel][(tap, k)].
template <class T, bool Backward>
struct Neighbourhoods {
  const T* data;
  ConvAxis y;
  ConvAxis x;
  Nhwc image;
  int rows;
  int columns;
  PixelGrid pixels;
  Divisor taps_across;
  Divisor channels;

  Neighbourhoods(const Tensor& tensor, const ConvShape& shape)
      : data(tensor.data<T>()),
        y(shape.y),
        x(shape.x),
        image(Backward ? shape.output() : shape.input()),
        rows((Backward ? shape.input() : shape.output()).pixels()),
        columns(y.taps * x.taps * image.c),
        pixels((Backward ? shape.input() : shape.output()).size()),
        taps_across(x.taps),
        channels(image.c) {}

  // The coordinate in the image that a tap links with `own`. Negative in a gap between strides.
  __device__ static int linked(const ConvAxis& axis, int own, int tap) {
    if (!Backward) return own * axis.stride - axis.pad + tap * axis.dilation;
    const int distance = own + axis.pad - tap * axis.dilation;
    if (axis.stride == 1) return distance;
    return distance % axis.stride == 0 ? distance / axis.stride : -1;
  }

  __device__ Pack at(int i, int j) const {
    const PixelIndex own = pixels[i];
    const auto [tap_y, tap_x, channel] = unflatten(j, taps_across, channels);
    const int row = linked(y, own.y, tap_y);
    const int column = linked(x, own.x, tap_x);
    if (row < 0 || row >= image.h || column < 0 || column >= image.w) return Pack{};
    return load(data + image.offset(own.image, row, column) + channel);
  }
};

// The weights as [(tap, k)][c].
template <class T>
struct WeightsByTap {
  const T* data;
  int rows;
  int columns;
  int taps;
  Divisor filters;

  __device__ Pack at(int i, int j) const {
    const int tap = filters.divide(i);
    const int k = i - tap * filters.value;
    return load(data + (int64_t{k} * taps + tap) * columns + j);
  }
};

// ---- The product ----

// One step of an operand in shared memory, as [depth][index].
struct Stage {
  Pack packs[kDepth][kPacksAcross];

  // From a matrix that is [index][depth], or if Transposed [depth][index].
  template <bool Transposed, class Matrix>
  __device__ void fill(const Matrix& matrix, int first_index, int first_depth) {
    const auto fetch = [&](int i, int j) { return i < matrix.rows && j < matrix.columns ? matrix.at(i, j) : Pack{}; };
    const int across = threadIdx.x % kPacksAcross;
    const int down = threadIdx.x / kPacksAcross;
#pragma unroll
    for (int depth = 0; depth < kDepth; depth += kPack) {
      if constexpr (Transposed) {
        packs[depth + down][across] = fetch(first_depth + depth + down, first_index + across * kPack);
      } else {
        const Pack pack = fetch(first_index + threadIdx.x, first_depth + depth);
#pragma unroll
        for (int lane = 0; lane < kPack; ++lane) packs[depth + lane][down][across] = pack[lane];
      }
    }
  }
};

// A row-major matrix, one for each of the grid's z.
template <class T>
struct Destination {
  T* data;
  int rows;
  int columns;
  PackEpilogue<T> epilogue;

  __device__ void write(int row, int column, const Pack& sums) const {
    if (row >= rows || column >= columns) return;
    const int64_t at = (int64_t{blockIdx.z} * rows + row) * columns + column;
    store(data + at, epilogue(sums, at, column));
  }
};

// The grid's z splits the depth, and each split takes `steps` steps.
template <bool TransposedA, bool TransposedB, class MatrixA, class MatrixB, class T>
__global__ void __launch_bounds__(kThreads) tiled_product(MatrixA a, MatrixB b, int steps, Destination<T> result) {
  Stage& a_stage = shared_memory<Stage>()[0];
  Stage& b_stage = shared_memory<Stage>()[1];
  const int tiles_across = ceil_div(result.columns, kSide);
  const int first_row = blockIdx.x / tiles_across * kSide;
  const int first_column = blockIdx.x % tiles_across * kSide;
  const int down = threadIdx.x / kPacksAcross;
  const int across = threadIdx.x % kPacksAcross;

  Pack sums[kPack] = {};
  for (int step = 0; step < steps; ++step) {
    const int first_depth = (blockIdx.z * steps + step) * kDepth;
    a_stage.fill<TransposedA>(a, first_row, first_depth);
    b_stage.fill<TransposedB>(b, first_column, first_depth);
    __syncthreads();
#pragma unroll 4
    for (int depth = 0; depth < kDepth; ++depth) {
      const Pack from_a = a_stage.packs[depth][down];
      const Pack from_b = b_stage.packs[depth][across];
#pragma unroll
      for (int row = 0; row < kPack; ++row) {
        KERF_EACH_LANE
        for (int lane = 0; lane < kPack; ++lane) sums[row][lane] += from_a[row] * from_b[lane];
      }
    }
    __syncthreads();
  }
#pragma unroll
  for (int row = 0; row < kPack; ++row) {
    result.write(first_row + down * kPack + row, first_column + across * kPack, sums[row]);
  }
}

// ---- The host ----

unsigned count_tiles(int rows, int columns) { return ceil_div(rows, kSide) * ceil_div(columns, kSide); }

template <bool TransposedA, bool TransposedB, class MatrixA, class MatrixB, class T>
void multiply(const MatrixA& a, const MatrixB& b, const Destination<T>& result, unsigned splits = 1) {
  const int depth = TransposedA ? a.rows : a.columns;
  const gpu::Launch how{.grid = {.x = count_tiles(result.rows, result.columns), .z = splits},
                        .block = {kThreads},
                        .shared_bytes = 2 * sizeof(Stage)};
  launch(tiled_product<TransposedA, TransposedB, MatrixA, MatrixB, T>, how, a, b,
         ceil_div(ceil_div(depth, kDepth), splits), result);
}

// dw has few tiles, so the pixels are split until the card is full.
int count_splits(int pixels, int tiles) {
  constexpr int kBlocksPerMultiprocessor = 8;
  constexpr int kLeastPixels = 4 * kDepth;
  const int wanted = std::max(1, gpu::properties().multiprocessors * kBlocksPerMultiprocessor / tiles);
  return std::min(wanted, ceil_div(pixels, kLeastPixels));
}

template <class T>
void run_pass(const ConvProblem& problem, const ConvTensors& tensors) {
  const ConvShape& shape = problem.shape;
  if (problem.pass == ConvPass::input_gradient) {
    const Neighbourhoods<T, true> dy(tensors.y, shape);
    const WeightsByTap<T> weights{.data = tensors.weights.data<T>(),
                                  .rows = dy.columns,
                                  .columns = shape.channels,
                                  .taps = shape.y.taps * shape.x.taps,
                                  .filters = shape.filters};
    const ConvEpilogue adding{.residual = tensors.accumulate ? tensors.x : Tensor()};
    const Destination<T> dx{
        .data = tensors.x.data<T>(), .rows = dy.rows, .columns = shape.channels, .epilogue = adding};
    multiply<false, true>(dy, weights, dx);
    return;
  }
  const Neighbourhoods<T, false> x(tensors.x, shape);
  if (problem.pass == ConvPass::forward) {
    const RowMajor<T> weights{tensors.weights.data<T>(), shape.filters, x.columns};
    const Destination<T> y{
        .data = tensors.y.data<T>(), .rows = x.rows, .columns = shape.filters, .epilogue = tensors.epilogue};
    multiply<false, false>(x, weights, y);
    return;
  }
  const RowMajor<T> dy{tensors.y.data<T>(), x.rows, shape.filters};
  const int splits = count_splits(x.rows, count_tiles(shape.filters, x.columns));
  sum_splits(splits, tensors.weights, [&](float* copies) {
    multiply<true, true>(dy, x, Destination<float>{copies, shape.filters, x.columns}, splits);
  });
}

bool supports(const ConvProblem& problem) {
  constexpr int64_t kMostPixels = int64_t{1} << 30;  // rows and depths are ints, with room for the last tile
  const ConvShape& shape = problem.shape;
  return problem.device == Device::cuda && std::max(shape.input().pixels(), shape.output().pixels()) <= kMostPixels;
}

void run(const ConvProblem& problem, const ConvTensors& tensors) {
  dispatch_float(problem.dtype, [&]<class T>() { run_pass<T>(problem, tensors); });
}

}  // namespace

std::vector<ConvImplementation> tiled_convolutions() { return {{.name = "tiled", .supports = supports, .run = run}}; }

}  // namespace kerf::kernels
#else
std::vector<kerf::kernels::ConvImplementation> kerf::kernels::tiled_convolutions() { return {}; }
#endif
