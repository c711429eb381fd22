// The patch kernels' forward pass and input gradient, for 3 x 3 filters at stride and dilation 1.
//
// Work    A block has a rectangle of pixels. A step fetches it and its halo once, on some channels, for all nine taps.
// Bound   Memory on thin layers, and the tensor cores on wide ones.
#include "kerf/kernels/conv/mma/plan.h"

#ifdef KERF_GPU
#include <array>
#include <utility>

#include "kerf/kernels/conv/mma/patches.cuh"
#include "kerf/kernels/conv/mma/store.cuh"
#include "kerf/kernels/tiles/main_loop.cuh"

namespace kerf::kernels::mma {
namespace {

struct Variant {
  int lines;    // of a strip
  Size strips;  // of a tile
  int channels;
  int channel_warps;  // that share each strip's output channels
  int depth;          // the input channels of one step
  int resident;
};

constexpr std::array kVariants{
    Variant{.lines = 4, .strips = {1, 2}, .channels = 64, .channel_warps = 4, .depth = 32, .resident = 2},
    Variant{.lines = 4, .strips = {4, 1}, .channels = 32, .channel_warps = 1, .depth = 32, .resident = 3},
    Variant{.lines = 4, .strips = {4, 1}, .channels = 32, .channel_warps = 1, .depth = 16, .resident = 3},
    Variant{.lines = 4, .strips = {2, 2}, .channels = 16, .channel_warps = 1, .depth = 32, .resident = 4},
    Variant{.lines = 8, .strips = {2, 2}, .channels = 16, .channel_warps = 1, .depth = 16, .resident = 3},
};

template <int Index>
struct PatchTile {
  static constexpr Variant kVariant = kVariants[Index];
  static constexpr int kChannelWarps = kVariant.channel_warps;
  static constexpr int kDepth = kVariant.depth;
  static constexpr int kResident = kVariant.resident;
  using Strips = StripGrid<kVariant.lines, kVariant.strips.height, kVariant.strips.width>;
  using Result = ResultTile<Strips::kHeight * Strips::kWidth, kVariant.channels, Strips::kCount, kChannelWarps>;
  using Pixels = PatchLayout<Strips::kHeight + kHalo, Strips::kWidth + kHalo, kDepth>;
  static constexpr int kStages = 2;
  static constexpr int kSlices = kDepth / kFragment * kSide;
  static constexpr int kStageBytes = Pixels::kBytes + kTaps * Result::kColumns * kDepth * sizeof(bf16);
  static constexpr int kThreads = Result::kThreads;
};

// Loads the same patch at every step, with the next channels.
template <class Patch>
struct ChannelWalk {
  using Layout = Patch;
  Images images;
  PixelIndex corner;

  __device__ BoundedOperand source() const { return images.source(); }
  __device__ Place fixed(int row, int column) const { return images.place(Layout::pixel(corner, row), column); }
  __device__ Place moving(int step, int, int) const { return images.place({}, step * Layout::kChannels); }
};

struct Filters {
  const bf16* data;
  int k;
  int c;

  __device__ Place place(int filter, int tap, int channel) const {
    return {.offset = (static_cast<unsigned>(filter) * kTaps + tap) * c + channel, .y = filter, .c = channel};
  }
};

// Loads all nine taps of K filters on C channels, as [(tap, k)][c]. A step advances along c, or if Backward along k.
template <int K, int C, bool Backward>
struct FilterWalk {
  using Layout = Swizzled<kTaps * K, C>;
  using Tap = Swizzled<K, C>;
  Filters filters;
  int first_output;  // a k, or if Backward a c

  __device__ BoundedOperand source() const {
    return {.data = filters.data, .height = filters.k, .channels = filters.c};
  }
  __device__ Place fixed(unsigned row, int column) const {
    const Place start = Backward ? filters.place(0, 0, first_output) : filters.place(first_output, 0, 0);
    return start + filters.place(row % K, row / K, column);
  }
  __device__ Place moving(int step, int, int) const {
    return Backward ? filters.place(step * K, 0, 0) : filters.place(0, 0, step * C);
  }
};

template <class Tile, bool Backward, bool Pending>
__device__ __forceinline__ void write_tile(typename Tile::Result& result, const Tiling& tiling, Size out_size,
                                           const Output& out, const PendingNorm& norm) {
  using Strips = typename Tile::Strips;
  using Result = typename Tile::Result;
  // Worked out afresh, because the main loop has no registers to spare for them.
  const BlockPlace place(out.channels, Result::kColumns, opaque(blockIdx.x));
  const PixelIndex corner = tiling.corner(place.pixel_tile);
  const auto pixel_of = [&](unsigned row) {
    const unsigned line = row / kFragment;
    const int y = corner.y + Strips::top(line / Strips::kLines) + line % Strips::kLines;
    const int x = corner.x + Strips::left(line / Strips::kLines) + row % kFragment;
    const bool is_inside = y < out_size.height && x < out_size.width;
    return is_inside ? (corner.image * out_size.height + y) * out_size.width + x : kNoPixel;
  };
  const TileWriter<Result> writer(out, place);
  if constexpr (Backward && Pending) {
    writer.write_summed_gradients(result, pixel_of, norm);
  } else if constexpr (Backward) {
    writer.write_gradients(result, pixel_of);
  } else {
    writer.write_activations(result, pixel_of);
  }
}

// The forward pass, or if Backward the input gradient: the same convolution, with k and c swapped and the taps flipped.
template <class Tile, bool Backward, bool Pending>
__global__ void __launch_bounds__(Tile::kThreads, resident_blocks(Tile::kResident))
    patch_convolve(Images in, Filters filters, Tiling tiling, Size out_size, Output out, PendingNorm norm) {
  if (!has_mma()) return;
  using Strips = typename Tile::Strips;
  using Result = typename Tile::Result;
  using Pixels = typename Tile::Pixels;
  using Walk = std::conditional_t<Backward, FilterWalk<Tile::kDepth, Result::kColumns, true>,
                                  FilterWalk<Result::kColumns, Tile::kDepth, false>>;
  using Line = typename Pixels::Line;

  const BlockPlace place(out.channels, Result::kColumns);
  const PixelIndex corner = tiling.corner(place.pixel_tile);
  const PixelIndex patch_corner{corner.image, corner.y + tiling.origin_y, corner.x + tiling.origin_x};
  const unsigned strip = warp_index() / Tile::kChannelWarps;
  const TileCopier<ChannelWalk<Pixels>, Tile::kThreads> pixel_copier(0, {in, patch_corner});
  const TileCopier<Walk, Tile::kThreads> filter_copier(Pixels::kBytes, {filters, place.first_channel});
  const FragmentReader<Factor::a, Line, false> pixel_reader(Strips::top(strip) * Line::kBytes, Strips::left(strip));
  const FragmentReader<Factor::b, typename Walk::Tap, Backward> filter_reader(Pixels::kBytes, Result::column(0));
  Result result;

  const auto copy = [&](uint32_t stage, int step, Slice slice) {
    pixel_copier.copy(stage, step, slice);
    filter_copier.copy(stage, step, slice);
  };
  const auto multiply = [&](uint32_t stage, int index) {  // one column of taps, on 16 input channels
    const int tap_x = index % kSide;
    const int depth = index / kSide * kFragment;
    Fragment lines[Strips::kLines + kHalo];
#pragma unroll
    for (int y = 0; y < Strips::kLines + kHalo; ++y) lines[y] = pixel_reader.load(stage, tap_x, depth, y);
#pragma unroll
    for (int tap_y = 0; tap_y < kSide; ++tap_y) {
      const int tap = tap_y * kSide + tap_x;
#pragma unroll
      for (int j = 0; j < Result::kAcross; ++j) {
        const Fragment weights = filter_reader.load(stage, j * kFragment, depth, Backward ? kTaps - 1 - tap : tap);
#pragma unroll
        for (int y = 0; y < Strips::kLines; ++y) add_product(result.parts[y][j], lines[y + tap_y], weights);
      }
    }
  };
  if constexpr (Pending && !Backward) {
    // One step, since there are no registers for normalising while the next is copied.
    main_loop<Tile>(1, copy, multiply, [&](uint32_t stage, int step) { norm.apply_to_own(pixel_copier, stage, step); });
  } else {
    main_loop<Tile>(ceil_div(in.size.c, Tile::kDepth), copy, multiply);
  }
  write_tile<Tile, Backward, Pending>(result, tiling, out_size, out, norm);
}

template <class Tile, bool Backward, bool Pending = false>
void run(const Plan& plan, const ConvTensors& tensors) {
  const ConvShape& shape = plan.shape;
  const Images x{tensors.x.data<bf16>(), shape.input()};
  const Images y{tensors.y.data<bf16>(), shape.output()};
  const Filters filters{tensors.weights.data<bf16>(), shape.filters, shape.channels};
  launch(patch_convolve<Tile, Backward, Pending>, plan.launch, Backward ? y : x, filters, Tiling(plan),
         (Backward ? x : y).size.size(), prepare_output(plan, tensors), PendingNorm::of(tensors));
}

template <class Tile, bool Backward>
Kernel describe() {
  using Result = typename Tile::Result;
  Kernel kernel{.pass = Backward ? ConvPass::input_gradient : ConvPass::forward,
                .run = run<Tile, Backward>,
                .rows = Result::kRows,
                .columns = Result::kColumns,
                .depth = Tile::kDepth,
                .pixels = {Tile::Strips::kHeight, Tile::Strips::kWidth},
                .threads = Tile::kThreads,
                .resident = Tile::kResident,
                .stages = Tile::kStages,
                .stage_bytes = Tile::kStageBytes,
                .epilogue_bytes = TileWriter<Result>::kSharedBytes};
  // These serve the thin layers that keep their width, which are the ones that follow a thin BatchNorm.
  if constexpr (Result::kColumns == Tile::kDepth) kernel.run_pending = run<Tile, Backward, true>;
  return kernel;
}

template <int... Index>
std::vector<Kernel> describe_all(std::integer_sequence<int, Index...>) {
  return {describe<PatchTile<Index>, false>()..., describe<PatchTile<Index>, true>()...};
}

}  // namespace

std::vector<Kernel> patch_kernels() { return describe_all(std::make_integer_sequence<int, kVariants.size()>()); }

}  // namespace kerf::kernels::mma
#else
std::vector<kerf::kernels::mma::Kernel> kerf::kernels::mma::patch_kernels() { return {}; }
#endif
