// Convolution is a matrix product whose first matrix is never stored:
//
//   y[pixel][filter] = sum over depth of neighbourhood[pixel][depth] * weights[filter][depth]
//
// The depth runs over the nine taps, and within each over the channels. Every value is needed many times, so the climb
// is about fetching it once and using it often.
#pragma once

#include <algorithm>

#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/ptx/mma.cuh"
#include "kerf/kernels/tiles/warp_tiles.cuh"

#include "bench/ladders/problems.h"
#include "bench/ladders/threads.cuh"

namespace kerf::ladders::convolution {

using Problem = ConvolutionProblem;

constexpr int kSide = Problem::kSide;
constexpr int kTaps = kSide * kSide;

struct Matrices {
  const bf16* x;
  const bf16* weights;
  bf16* y;
  Nhwc image;
  int pixels = static_cast<int>(image.pixels());
  int depth = kTaps * image.c;
  int filters;

  explicit Matrices(const Problem& problem)
      : x(problem.x.data<bf16>()),
        weights(problem.weights.data<bf16>()),
        y(problem.y.data<bf16>()),
        image(problem.shape.input()),
        filters(problem.shape.filters) {}

  /// Where neighbourhood[pixel][at] lies in x. Null for the zeros around the image, and beyond the matrix.
  __device__ const bf16* neighbourhood(int pixel, int at) const {
    const int tap = at / image.c;
    const int down = tap / kSide - 1;
    const int across = tap % kSide - 1;
    const int row = pixel / image.w % image.h + down;
    const int column = pixel % image.w + across;
    const bool is_inside = row >= 0 && row < image.h && column >= 0 && column < image.w;
    if (pixel >= pixels || at >= depth || !is_inside) return nullptr;
    return x + (pixel + down * image.w + across) * image.c + at % image.c;
  }

  /// Where weights[filter][at] lies. Null beyond the matrix.
  __device__ const bf16* weight(int filter, int at) const {
    return filter < filters && at < depth ? weights + filter * depth + at : nullptr;
  }

  __device__ void write(int pixel, int filter, float sum) const {
    if (pixel < pixels && filter < filters) y[pixel * filters + filter] = bf16(sum);
  }

  /// A block for each square of y.
  gpu::Extent tiles(unsigned side) const { return {ceil_div(pixels, side), ceil_div(filters, side)}; }
};

KERF_HOST_DEVICE float or_zero(const bf16* values, int index = 0) {
  return values != nullptr ? float{values[index]} : 0;
}

// ---- naive: a thread for each result ----
// Neighbouring lanes have neighbouring pixels, which lie a whole pixel's channels apart. Each fetches a sector of 32
// bytes, and uses two of them.

__global__ void thread_per_result(Matrices m) {
  const int pixel = thread_number() % m.pixels;
  const int filter = thread_number() / m.pixels;
  if (filter >= m.filters) return;
  float sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) {
    const bf16* inputs = m.neighbourhood(pixel, tap * m.image.c);
    const bf16* weights = m.weight(filter, tap * m.image.c);
    for (int c = 0; c < m.image.c; ++c) sum += or_zero(inputs, c) * weights[c];
  }
  m.write(pixel, filter, sum);
}

inline void naive(const Problem& problem) { launch(thread_per_result, threads(problem.y.numel()), Matrices(problem)); }

// ---- coalesced: a warp for each result ----
// The lanes share out the channels, so that together they read whole sectors.

__global__ void warp_per_result(Matrices m) {
  const int lane = threadIdx.x % kLanes;
  const int pixel = thread_number() / kLanes % m.pixels;
  const int filter = thread_number() / kLanes / m.pixels;
  if (filter >= m.filters) return;
  float sum = 0;
  for (int tap = 0; tap < kTaps; ++tap) {
    const bf16* inputs = m.neighbourhood(pixel, tap * m.image.c);
    const bf16* weights = m.weight(filter, tap * m.image.c);
    for (int c = lane; c < m.image.c; c += kLanes) sum += or_zero(inputs, c) * weights[c];
  }
  sum = lane_sum(sum);
  if (lane == 0) m.write(pixel, filter, sum);
}

inline void coalesced(const Problem& problem) {
  launch(warp_per_result, threads(problem.y.numel() * kLanes), Matrices(problem));
}

// ---- shared_tiles: a block fetches a square of each matrix into shared memory, and uses each value 16 times ----

constexpr int kTile = 16;

struct Squares {
  float inputs[kTile][kTile];
  float weights[kTile][kTile + 1];  // the odd pitch spreads a column over the banks of shared memory
};

__global__ void multiply_squares(Matrices m) {
  Squares& shared = *shared_memory<Squares>();
  const int first_pixel = blockIdx.x * kTile;
  const int first_filter = blockIdx.y * kTile;
  const int row = threadIdx.y;
  const int column = threadIdx.x;
  float sum = 0;
  for (int first = 0; first < m.depth; first += kTile) {
    shared.inputs[row][column] = or_zero(m.neighbourhood(first_pixel + row, first + column));
    shared.weights[row][column] = or_zero(m.weight(first_filter + row, first + column));
    __syncthreads();
    for (int at = 0; at < kTile; ++at) sum += shared.inputs[row][at] * shared.weights[column][at];
    __syncthreads();
  }
  m.write(first_pixel + row, first_filter + column, sum);
}

inline void shared_tiles(const Problem& problem) {
  const Matrices m(problem);
  launch(multiply_squares, {.grid = m.tiles(kTile), .block = {kTile, kTile}, .shared_bytes = sizeof(Squares)}, m);
}

// ---- register_tiles: a thread keeps 8 x 8 sums, so that a block's tile grows to 64 x 64 ----
// This is what kerf runs in f32 and on Turing: kernels/conv/tiled.cu.

inline void run_shipped(std::string_view name, const Problem& problem) {
  const std::vector<kernels::ConvImplementation>& all = kernels::conv_implementations();
  const auto found = std::ranges::find(all, name, &kernels::ConvImplementation::name);
  require(found != all.end(), "this build has no convolution '{}'", name);
  found->run({.shape = problem.shape, .dtype = DType::bf16, .device = Device::cuda},
             {.x = problem.x, .weights = problem.weights, .y = problem.y});
}

inline void register_tiles(const Problem& problem) { run_shipped("tiled", problem); }

// ---- tensor_cores: the same tile, but a warp multiplies squares of 16 x 16 at once ----

using kernels::Bf16Pairs;
using kernels::kFragment;
using kernels::kPack;

constexpr int kWarps = 4;
constexpr int kWideTile = kWarps * kFragment;

struct Strips {
  // One step of the depth is two packs. The third spreads the rows over the banks of shared memory.
  Bf16Pairs inputs[kWideTile][3];
  Bf16Pairs weights[kWideTile][3];
};

KERF_HOST_DEVICE void copy_or_zero(Bf16Pairs& to, const bf16* from) {
  to = {};
  if (from != nullptr) to = *reinterpret_cast<const Bf16Pairs*>(from);
}

__device__ inline kernels::Fragment fragment_from(const Bf16Pairs& own_row) {
  return kernels::load_fragment<false>(kernels::shared_address(&own_row));
}

// kernels/tiles/fragment.cuh says which of a square's sums a lane holds.
__device__ inline void write_square(const Matrices& m, int first_pixel, int first_filter, kernels::Accumulator sums) {
  const int lane = threadIdx.x % kLanes;
  for (int down = 0; down < 2; ++down) {
    for (int across = 0; across < 2; ++across) {
      const int pixel = first_pixel + down * 8 + lane / 4;
      const int filter = first_filter + across * 8 + lane % 4 * 2;
      if (pixel >= m.pixels || filter >= m.filters) continue;
      const float2 pair = sums.quarters[down][across];
      *reinterpret_cast<uint32_t*>(m.y + pixel * m.filters + filter) = kernels::pack_bf16(pair.x, pair.y);
    }
  }
}

// A warp has 16 of the tile's pixels, and all its filters.
__global__ void multiply_fragments(Matrices m) {
  if (!kernels::has_mma()) return;
  Strips& shared = *shared_memory<Strips>();
  const int first_pixel = blockIdx.x * kWideTile;
  const int first_filter = blockIdx.y * kWideTile;
  const int warp = threadIdx.x / kLanes;
  const int lane = threadIdx.x % kLanes;
  const int row = threadIdx.x / 2;
  const int pack = threadIdx.x % 2;
  kernels::Accumulator sums[kWideTile / kFragment];
  for (int first = 0; first < m.depth; first += kFragment) {
    copy_or_zero(shared.inputs[row][pack], m.neighbourhood(first_pixel + row, first + pack * kPack));
    copy_or_zero(shared.weights[row][pack], m.weight(first_filter + row, first + pack * kPack));
    __syncthreads();
    // Each lane names one row of one quarter of a square, in the order that kernels/ptx/mma.cuh asks for.
    const auto inputs = fragment_from(shared.inputs[warp * kFragment + lane % 16][lane / 16]);
    for (int j = 0; j < kWideTile / kFragment; ++j) {
      const auto weights = fragment_from(shared.weights[j * kFragment + lane / 16 * 8 + lane % 8][lane / 8 % 2]);
      kernels::add_product(sums[j], inputs, weights);
    }
    __syncthreads();
  }
  for (int j = 0; j < kWideTile / kFragment; ++j) {
    write_square(m, first_pixel + warp * kFragment, first_filter + j * kFragment, sums[j]);
  }
}

inline void tensor_cores(const Problem& problem) {
  const Matrices m(problem);
  const gpu::Launch how{.grid = m.tiles(kWideTile), .block = {kWarps * kLanes}, .shared_bytes = sizeof(Strips)};
  launch(multiply_fragments, how, m);
}

// ---- async_copies: the next steps are on their way while this one is multiplied. kernels/conv/mma/gather.cu ----

inline void async_copies(const Problem& problem) { run_shipped("mma/gather_forward_64x64x64", problem); }

// ---- resident_patch: a rectangle of pixels is fetched once for all nine taps. kernels/conv/mma/patch.cu ----

inline void resident_patch(const Problem& problem) { run_shipped("mma/patch_forward_128x64x32", problem); }

// ---- warp_roles: some warps only order boxes from Hopper's copy engine, and the others only multiply ----
// kernels/conv/hopper/tile_kernel.cuh

inline void warp_roles(const Problem& problem) { run_shipped("wgmma", problem); }

inline const std::vector<Solution<Problem>> kRungs{
    {"naive", naive},
    {"coalesced", coalesced},
    {"shared_tiles", shared_tiles},
    {"register_tiles", register_tiles},
    {"tensor_cores", tensor_cores, 80},
    {"async_copies", async_copies, 80},
    {"resident_patch", resident_patch, 80},
    {"warp_roles", warp_roles, 90},
};

inline const Solution<Problem> kCudnn{"cudnn", [](const Problem& problem) { run_shipped("cudnn", problem); }};

}  // namespace kerf::ladders::convolution
