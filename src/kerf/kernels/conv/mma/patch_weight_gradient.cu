// The patch kernels' weight gradient, for 3 x 3 filters at stride and dilation 1.
//
// Work    A block computes all nine taps of some filters on some channels, and a step takes one tile of pixels.
//         The grid's z splits the tiles.
// Bound   Memory on thin layers, and the tensor cores on wide ones.
#include "kerf/kernels/conv/mma/plan.h"

#ifdef KERF_GPU
#include <array>
#include <utility>

#include "kerf/kernels/conv/add_partials.h"
#include "kerf/kernels/conv/mma/patches.cuh"
#include "kerf/kernels/conv/mma/pending_norm.cuh"
#include "kerf/kernels/tiles/main_loop.cuh"
#include "kerf/kernels/tiles/warp_tiles.cuh"

namespace kerf::kernels::mma {
namespace {

struct Variant {
  Size strips;  // of a tile
  int filters;
  int filter_warps;  // that share them
  int channels;
  int stages;
  int resident;
};

constexpr std::array kVariants{
    Variant{.strips = {2, 1}, .filters = 32, .filter_warps = 1, .channels = 64, .stages = 3, .resident = 1},
    Variant{.strips = {1, 1}, .filters = 32, .filter_warps = 1, .channels = 64, .stages = 4, .resident = 2},
    Variant{.strips = {2, 1}, .filters = 32, .filter_warps = 2, .channels = 32, .stages = 4, .resident = 1},
    Variant{.strips = {2, 2}, .filters = 16, .filter_warps = 1, .channels = 16, .stages = 4, .resident = 3},
};

// Each strip has its own sums until the end, so one tap's result is [(strip, k)][c]. A warp holds 16 channels of its
// share of the filters, nine times.
template <int Index>
struct GradientTile {
  static constexpr Variant kVariant = kVariants[Index];
  static constexpr int kK = kVariant.filters;
  static constexpr int kC = kVariant.channels;
  static constexpr int kStages = kVariant.stages;
  static constexpr int kResident = kVariant.resident;
  using Strips = StripGrid<4, kVariant.strips.height, kVariant.strips.width>;
  using Result = ResultTile<Strips::kCount * kK, kC, Strips::kCount * kVariant.filter_warps, kC / kFragment>;
  using X = PatchLayout<Strips::kHeight + kHalo, Strips::kWidth + kHalo, kC>;
  using Dy = PatchLayout<Strips::kHeight, Strips::kWidth, kK>;
  static constexpr int kSlices = Strips::kLines;
  static constexpr int kStageBytes = X::kBytes + Dy::kBytes;
  static constexpr int kStagingPitch = kC + 8;  // in floats; the padding avoids bank conflicts
  static constexpr int kThreads = Result::kThreads;
};

// Loads the same channels at every step, from the next tile of this block's split.
template <class Patch>
struct TileWalk {
  using Layout = Patch;
  Images images;
  Tiling tiling;
  PixelIndex origin;  // relative to a tile
  int first_c;

  __device__ BoundedOperand source() const { return images.source(); }
  __device__ Place fixed(int row, int c) const { return images.place(Layout::pixel(origin, row), first_c + c); }
  __device__ Place moving(int step, int, int) const {
    return images.place(tiling.corner(step * gridDim.z + blockIdx.z), 0);
  }
};

// Adds the strips' results for one tap, in order, and calls store(k, c, four sums).
template <class Tile, class Store>
__device__ __forceinline__ void add_strips(typename Tile::Result& result, Store store) {
  constexpr int kQuadsAcross = Tile::kC / 4;
  auto* staging = shared_memory<float>();
  result.for_each_pair([&](unsigned row, unsigned column, float2 pair) {
    *reinterpret_cast<float2*>(staging + row * Tile::kStagingPitch + column) = pair;
  });
  __syncthreads();
  for (unsigned quad = threadIdx.x; quad < Tile::kK * kQuadsAcross; quad += Tile::kThreads) {
    const int k = quad / kQuadsAcross;
    const int c = quad % kQuadsAcross * 4;
    float4 sum{};
#pragma unroll
    for (int strip = 0; strip < Tile::Strips::kCount; ++strip) {
      const float4 term = *reinterpret_cast<float4*>(staging + (strip * Tile::kK + k) * Tile::kStagingPitch + c);
      sum = {sum.x + term.x, sum.y + term.y, sum.z + term.z, sum.w + term.w};
    }
    store(k, c, sum);
  }
  __syncthreads();
}

template <class Tile, bool Pending>
__global__ void __launch_bounds__(Tile::kThreads, resident_blocks(Tile::kResident))
    patch_weight_gradient(Images dy, Images x, Tiling tiling, float* copies, PendingNorm norm) {
  if (!has_mma()) return;
  using Strips = typename Tile::Strips;
  using Result = typename Tile::Result;
  using X = typename Tile::X;
  using Dy = typename Tile::Dy;

  const int first_k = blockIdx.y * Tile::kK;
  const int first_c = blockIdx.x * Tile::kC;
  const PixelIndex x_origin{0, tiling.origin_y, tiling.origin_x};
  const unsigned strip = Result::row(0) / Tile::kK;
  const unsigned warp_k = Result::row(0) % Tile::kK;
  const unsigned top = Strips::top(strip);
  const unsigned left = Strips::left(strip);
  const TileCopier<TileWalk<X>, Tile::kThreads> x_copier(0, {x, tiling, x_origin, first_c});
  const TileCopier<TileWalk<Dy>, Tile::kThreads> dy_copier(X::kBytes, {dy, tiling, PixelIndex{}, first_k});
  const FragmentReader<Factor::b, typename X::Line, true> x_reader(top * X::Line::kBytes, Result::column(0), left);
  const FragmentReader<Factor::a, typename Dy::Line, true> dy_reader(X::kBytes + top * Dy::Line::kBytes, warp_k, left);
  Result taps[kTaps];
  Fragment x_lines[Strips::kLines + kHalo][kSide];  // by line and tap_x; three lines are live at a time

  const auto copy = [&](uint32_t stage, int step, Slice slice) {
    x_copier.copy(stage, step, slice);
    dy_copier.copy(stage, step, slice);
  };
  const auto load_x_line = [&](uint32_t stage, int y) {
#pragma unroll
    for (int tap_x = 0; tap_x < kSide; ++tap_x) x_lines[y][tap_x] = x_reader.load(stage, 0, tap_x, y);
  };
  const auto multiply = [&](uint32_t stage, int y) {  // one line of dy, against three lines of x
    if (y == 0) {
      load_x_line(stage, 0);
      load_x_line(stage, 1);
    }
    load_x_line(stage, y + kHalo);
#pragma unroll
    for (int i = 0; i < Result::kDown; ++i) {
      const Fragment gradients = dy_reader.load(stage, i * kFragment, 0, y);
#pragma unroll
      for (int tap = 0; tap < kTaps; ++tap) {
        add_product(taps[tap].parts[i][0], gradients, x_lines[y + tap / kSide][tap % kSide]);
      }
    }
  };
  const auto amend = [&](uint32_t stage, int step) {
    if constexpr (Pending) norm.apply_to_own(x_copier, stage, step);
  };
  const int tiles_from_here = tiling.count - blockIdx.z;
  main_loop<Tile>(ceil_div(tiles_from_here, static_cast<int>(gridDim.z)), copy, multiply, amend);

  float* dw = copies + size_t{blockIdx.z} * dy.size.c * kTaps * x.size.c;
#pragma unroll
  for (int tap = 0; tap < kTaps; ++tap) {
    add_strips<Tile>(taps[tap], [&](int k, int c, float4 sums) {
      if (first_k + k >= dy.size.c || first_c + c >= x.size.c) return;
      *reinterpret_cast<float4*>(dw + (((first_k + k) * kTaps + tap) * x.size.c + first_c + c)) = sums;
    });
  }
}

template <class Tile, bool Pending = false>
void run(const Plan& plan, const ConvTensors& tensors) {
  const Images dy{tensors.y.data<bf16>(), plan.shape.output()};
  const Images x{tensors.x.data<bf16>(), plan.shape.input()};
  sum_splits(plan.splits(), tensors.weights, [&](float* copies) {
    launch(patch_weight_gradient<Tile, Pending>, plan.launch, dy, x, Tiling(plan), copies, PendingNorm::of(tensors));
  });
}

template <class Tile>
Kernel describe() {
  Kernel kernel{.pass = ConvPass::weight_gradient,
                .run = run<Tile>,
                .rows = Tile::kK,
                .columns = Tile::kC,
                .depth = Tile::Strips::kHeight * Tile::Strips::kWidth,
                .pixels = {Tile::Strips::kHeight, Tile::Strips::kWidth},
                .threads = Tile::kThreads,
                .resident = Tile::kResident,
                .stages = Tile::kStages,
                .stage_bytes = Tile::kStageBytes,
                .epilogue_bytes = Tile::Result::kRows * Tile::kStagingPitch * sizeof(float)};
  if constexpr (Tile::kC <= kMostPendingChannels) kernel.run_pending = run<Tile, true>;
  return kernel;
}

template <int... Index>
std::vector<Kernel> describe_all(std::integer_sequence<int, Index...>) {
  return {describe<GradientTile<Index>>()...};
}

}  // namespace

std::vector<Kernel> patch_weight_gradient_kernels() {
  return describe_all(std::make_integer_sequence<int, kVariants.size()>());
}

}  // namespace kerf::kernels::mma
#else
std::vector<kerf::kernels::mma::Kernel> kerf::kernels::mma::patch_weight_gradient_kernels() { return {}; }
#endif
