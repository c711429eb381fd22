// The gather kernels: any convolution as a product of matrices that are read straight from the images.
//
// Work    Four warps share a tile of the result. The weight gradient's pixels are split along the grid's z.
// Bound   The tensor cores on wide layers; otherwise L2, since each pixel is fetched once per tap.
#include "kerf/kernels/conv/mma/plan.h"

#ifdef KERF_GPU
#include "kerf/kernels/conv/add_partials.h"
#include "kerf/kernels/conv/mma/phases.cuh"
#include "kerf/kernels/conv/mma/store.cuh"
#include "kerf/kernels/tiles/main_loop.cuh"

namespace kerf::kernels::mma {
namespace {

template <int Rows, int Columns, int WarpsAcross = 2>
struct GatherTile {
  using Result = ResultTile<Rows, Columns, 4 / WarpsAcross, WarpsAcross>;
  static constexpr int kDepth = 64;  // of one step
  static constexpr int kSlices = kDepth / kFragment;
  static constexpr int kStageBytes = (Rows + Columns) * kDepth * sizeof(bf16);
  static constexpr int kThreads = Result::kThreads;
};

struct LargeTile : GatherTile<128, 128> {
  static constexpr int kStages = 3;
  static constexpr int kResident = 2;
};

struct MediumTile : GatherTile<128, 64> {
  static constexpr int kStages = 3;
  static constexpr int kResident = 3;
};

struct SmallTile : GatherTile<64, 64> {
  static constexpr int kStages = 4;
  static constexpr int kResident = 4;
};

// For results of few channels, which would leave most of a wider tile empty.
struct ThinTile : GatherTile<128, 32, 1> {
  static constexpr int kStages = 3;
  static constexpr int kResident = 3;
};

// The part of a matrix product that one block computes.
struct Portion {
  int first_row;
  int first_column;
  int first_depth = 0;
  int steps;
};

// A tile of pixels, without the lines of taps that lie in the padding for all of them. Dilated filters have many.
template <class Tile>
__device__ __forceinline__ Portion portion_of(const Im2col& image, BlockPlace place) {
  const int first_row = place.pixel_tile * Tile::Result::kRows;
  const ColumnRun depth = image.nonzero_columns(first_row, Tile::Result::kRows);
  return {first_row, place.first_channel, depth.first, ceil_div(depth.count, Tile::kDepth)};
}

// An operand is transposed if its matrix's rows run along the depth.
template <class Tile, bool TransposedA, bool TransposedB, class MatrixA, class MatrixB>
__device__ __forceinline__ typename Tile::Result matrix_product(const MatrixA& a, const MatrixB& b, Portion portion) {
  using Result = typename Tile::Result;
  using LoaderA = MatrixLoader<MatrixA, Result::kRows, Tile::kDepth, TransposedA>;
  using LoaderB = MatrixLoader<MatrixB, Result::kColumns, Tile::kDepth, TransposedB>;
  using LayoutA = typename LoaderA::Layout;
  using LayoutB = typename LoaderB::Layout;
  constexpr int kStartB = LayoutA::kBytes;
  const TileCopier<LoaderA, Tile::kThreads> a_copier(0, {a, portion.first_row, portion.first_depth});
  const TileCopier<LoaderB, Tile::kThreads> b_copier(kStartB, {b, portion.first_column, portion.first_depth});
  const FragmentReader<Factor::a, LayoutA, TransposedA> a_reader(0, Result::row(0));
  const FragmentReader<Factor::b, LayoutB, TransposedB> b_reader(kStartB, Result::column(0));
  Result result;

  const auto copy = [&](uint32_t stage, int step, Slice slice) {
    a_copier.copy(stage, step, slice);
    b_copier.copy(stage, step, slice);
  };
  const auto multiply = [&](uint32_t stage, int index) {
    const int depth = index * kFragment;
    Fragment from_a[Result::kDown];
#pragma unroll
    for (int i = 0; i < Result::kDown; ++i) from_a[i] = a_reader.load(stage, i * kFragment, depth);
#pragma unroll
    for (int j = 0; j < Result::kAcross; ++j) {
      const Fragment from_b = b_reader.load(stage, j * kFragment, depth);
#pragma unroll
      for (int i = 0; i < Result::kDown; ++i) add_product(result.parts[i][j], from_a[i], from_b);
    }
  };
  main_loop<Tile>(portion.steps, copy, multiply);
  return result;
}

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, resident_blocks(Tile::kResident))
    gather_forward(Im2col x, Dense weights, Output y) {
  if (!has_mma()) return;
  using Result = typename Tile::Result;
  const BlockPlace place(y.channels, Result::kColumns);
  const int first_row = place.pixel_tile * Result::kRows;
  Result result = matrix_product<Tile, false, false>(x, weights, portion_of<Tile>(x, place));
  TileWriter<Result>(y, place).write_activations(
      result, [&](int row) { return first_row + row < x.rows ? first_row + row : kNoPixel; });
}

// Those of one launch, one for each of the grid's y.
struct Phases {
  static constexpr int kMost = 4;
  Phase list[kMost];
  // Between a phase's pixels in dx.
  int image_pitch;
  int down_pitch;
  int across_pitch;
};

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, resident_blocks(Tile::kResident))
    gather_input_gradient(const __grid_constant__ Phases phases, Output dx) {
  if (!has_mma()) return;
  using Result = typename Tile::Result;
  const Phase phase = phases.list[blockIdx.y];
  const BlockPlace place(dx.channels, Result::kColumns);
  const int first_row = place.pixel_tile * Result::kRows;
  if (first_row >= phase.dy.rows) return;
  Result result = matrix_product<Tile, false, true>(phase.dy, phase.weights, portion_of<Tile>(phase.dy, place));
  TileWriter<Result>(dx, place).write_gradients(result, [&](int row) {
    const auto [image, y, x] = unflatten(first_row + row, phase.dy.y.count, phase.dy.x.count);
    const int pixel = phase.first_pixel + image * phases.image_pitch + y * phases.down_pitch + x * phases.across_pitch;
    return first_row + row < phase.dy.rows ? pixel : kNoPixel;
  });
}

template <class Tile>
__global__ void __launch_bounds__(Tile::kThreads, resident_blocks(Tile::kResident))
    gather_weight_gradient(Dense dy, Im2col x, float* copies) {
  if (!has_mma()) return;
  using Result = typename Tile::Result;
  const int steps = ceil_div(ceil_div(dy.rows, Tile::kDepth), static_cast<int>(gridDim.z));
  const int first_k = blockIdx.y * Result::kRows;
  const int first_column = blockIdx.x * Result::kColumns;
  const int first_pixel = blockIdx.z * steps * Tile::kDepth;
  const Portion portion{.first_row = first_k, .first_column = first_column, .first_depth = first_pixel, .steps = steps};
  Result result = matrix_product<Tile, true, true>(dy, x, portion);
  float* dw = copies + size_t{blockIdx.z} * dy.columns * x.columns;
  result.for_each_pair([&](int row, int column, float2 pair) {
    if (first_k + row >= dy.columns || first_column + column >= x.columns) return;
    *reinterpret_cast<float2*>(dw + ((first_k + row) * x.columns + first_column + column)) = pair;
  });
}

// ---- The host ----

Im2col im2col(const ConvShape& shape, const Tensor& x) {
  const auto windows = [](const ConvAxis& axis) {
    return Windows{.count = axis.outputs(),
                   .taps = axis.taps,
                   .size = axis.size,
                   .stride = axis.stride,
                   .origin = -axis.pad,
                   .dilation = axis.dilation};
  };
  return {.data = x.data<bf16>(),
          .rows = static_cast<int>(shape.output().pixels()),
          .columns = shape.y.taps * shape.x.taps * shape.channels,
          .y = windows(shape.y),
          .x = windows(shape.x),
          .channels = shape.channels};
}

template <class Tile>
void run_forward(const Plan& plan, const ConvTensors& tensors) {
  const Im2col x = im2col(plan.shape, tensors.x);
  const Dense weights{tensors.weights.data<bf16>(), plan.shape.filters, x.columns};
  launch(gather_forward<Tile>, plan.launch, x, weights, prepare_output(plan, tensors));
}

template <class Tile>
void run_input_gradient(const Plan& plan, const ConvTensors& tensors) {
  const ConvShape& shape = plan.shape;
  const std::vector<Phase> all = list_phases(shape, tensors);
  Phases phases{.image_pitch = shape.y.size * shape.x.size,
                .down_pitch = shape.y.stride * shape.x.size,
                .across_pitch = shape.x.stride};
  gpu::Launch how = plan.launch;
  for (size_t first = 0; first < all.size(); first += Phases::kMost) {
    how.grid.y = std::min<size_t>(Phases::kMost, all.size() - first);
    std::copy_n(all.begin() + first, how.grid.y, phases.list);
    launch(gather_input_gradient<Tile>, how, phases, prepare_output(plan, tensors));
  }
}

template <class Tile>
void run_weight_gradient(const Plan& plan, const ConvTensors& tensors) {
  const Im2col x = im2col(plan.shape, tensors.x);
  const Dense dy{tensors.y.data<bf16>(), x.rows, plan.shape.filters};
  sum_splits(plan.splits(), tensors.weights,
             [&](float* copies) { launch(gather_weight_gradient<Tile>, plan.launch, dy, x, copies); });
}

template <class Tile>
void add_kernels(std::vector<Kernel>& kernels) {
  using Result = typename Tile::Result;
  const auto add = [&](ConvPass pass, auto run, int epilogue_bytes) {
    kernels.push_back({.pass = pass,
                       .run = run,
                       .rows = Result::kRows,
                       .columns = Result::kColumns,
                       .depth = Tile::kDepth,
                       .threads = Tile::kThreads,
                       .resident = Tile::kResident,
                       .stages = Tile::kStages,
                       .stage_bytes = Tile::kStageBytes,
                       .epilogue_bytes = epilogue_bytes});
  };
  add(ConvPass::forward, run_forward<Tile>, TileWriter<Result>::kSharedBytes);
  add(ConvPass::input_gradient, run_input_gradient<Tile>, TileWriter<Result>::kSharedBytes);
  if constexpr (!std::is_same_v<Tile, ThinTile>) add(ConvPass::weight_gradient, run_weight_gradient<Tile>, 0);
}

}  // namespace

std::vector<Kernel> gather_kernels() {
  std::vector<Kernel> kernels;
  add_kernels<LargeTile>(kernels);
  add_kernels<MediumTile>(kernels);
  add_kernels<SmallTile>(kernels);
  add_kernels<ThinTile>(kernels);
  return kernels;
}

}  // namespace kerf::kernels::mma
#else
std::vector<kerf::kernels::mma::Kernel> kerf::kernels::mma::gather_kernels() { return {}; }
#endif
