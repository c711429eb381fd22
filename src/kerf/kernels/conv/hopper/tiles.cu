#ifdef KERF_GPU
#include <algorithm>
#include <utility>

#include "kerf/kernels/conv/hopper/passes.h"
#include "kerf/kernels/conv/hopper/plan_cache.h"
#include "kerf/kernels/conv/hopper/tile_kernel.cuh"

namespace kerf::kernels::hopper {
namespace {

using Kernel = void (*)(TileArguments);

template <bool Backward, size_t... Index>
Kernel kernel_for(TileVariant variant, std::index_sequence<Index...> /*of kTileVariants*/) {
  const Kernel kernels[] = {convolve_tiles<kTileVariants[Index].pixels, kTileVariants[Index].groups, Backward>...};
  return kernels[std::ranges::find(kTileVariants, variant) - kTileVariants.begin()];
}

gpu::TensorMap weights_map(const Tensor& weights, Nhwc size) {
  return gpu::make_tensor_map({.data = weights.data<bf16>(),
                               .sizes = {size.c, size.h * size.w, size.n, 1},
                               .pitches = {size.c, size.offset(1, 0, 0), size.numel()},
                               .box = {kChunk, 1, kChunk, 1}});
}

// A map for each phase that has any pixels.
void map_result(const TilePlan& plan, const Tensor& result, TileArguments& arguments) {
  const Nhwc size = plan.geometry.result;
  const Box piece{plan.tile.images, plan.tile.height, plan.variant.piece_pixels() / plan.tile.column()};
  for (int y = 0; y < std::min(plan.period, size.h); ++y) {
    for (int x = 0; x < std::min(plan.period, size.w); ++x) {
      arguments.result[y * plan.period + x] = box_map(result, size, piece, 1, {.period = plan.period, .y = y, .x = x});
    }
  }
}

}  // namespace

void run_tiles(const ConvProblem& problem, const ConvTensors& tensors, std::span<const TileVariant> variants) {
  const bool backward = problem.pass == ConvPass::input_gradient;
  const UploadedPlan<TilePlan, Tile>& uploaded = cached_plan(plan_tiles, problem, variants);
  const TilePlan& plan = uploaded.plan;

  TileArguments arguments{
      .tiles = uploaded.items(),
      .bias = tensors.epilogue.bias.data<float>(),
      .finishing = {tensors.y.data<bf16>(), VectorEpilogue::of(tensors.epilogue)},
      .accumulate = tensors.accumulate,
      .geometry = plan.geometry,
      .source = box_map(backward ? tensors.y : tensors.x, plan.source, plan.patch, plan.geometry.step),
      .weights = weights_map(tensors.weights, problem.shape.weights())};
  map_result(plan, backward ? tensors.x : tensors.y, arguments);
  if (!backward && tensors.moments != nullptr) {
    *tensors.moments = Tensor::empty({plan.rows, problem.shape.filters, 2}, DType::f32, Device::cuda);
    arguments.moments = reinterpret_cast<float2*>(tensors.moments->data<float>());
  }

  constexpr std::make_index_sequence<kTileVariants.size()> kAll;
  const unsigned blocks = std::min(uploaded.item_count(), gpu::properties().multiprocessors);
  launch(backward ? kernel_for<true>(plan.variant, kAll) : kernel_for<false>(plan.variant, kAll),
         {.grid = {blocks}, .block = {kTileThreads}, .shared_bytes = kSharedBytes, .starts_early = true}, arguments);
}

}  // namespace kerf::kernels::hopper
#endif
