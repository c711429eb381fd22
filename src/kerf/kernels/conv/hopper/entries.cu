// Which problems Hopper's convolutions take, and their entries for the list.
#include "kerf/kernels/conv/implementations.h"

#ifdef KERF_GPU
#include <algorithm>
#include <limits>

#include <fmt/core.h>

#include "kerf/kernels/conv/hopper/passes.h"

namespace kerf::kernels {
namespace {

using namespace hopper;

bool is_allowed = true;

// The lists of work hold coordinates in 16 bits, and the kernels count in 32.
bool fits_the_lists(const ConvShape& shape) {
  const auto padded_size = [](const ConvAxis& axis) { return axis.size + 2 * axis.pad + std::max(axis.extra_pad, 0); };
  const int largest =
      std::max({shape.batch, shape.channels, shape.filters, padded_size(shape.y), padded_size(shape.x)});
  const auto [least, most] = std::minmax({shape.input().numel(), shape.output().numel()});
  return largest <= std::numeric_limits<int16_t>::max() && least > 0 && most <= std::numeric_limits<int>::max();
}

bool is_supported(const ConvProblem& problem) {
  if (!is_allowed || problem.device != Device::cuda || problem.dtype != DType::bf16) return false;
  const ConvShape& shape = problem.shape;
  const ConvAxis& y = shape.y;
  const ConvAxis& x = shape.x;
  // A box spans at most 256 pixels of an axis, the skipped ones included.
  constexpr int kMaxStride = 4;
  const bool wide = shape.channels >= kChunk && shape.filters >= kChunk;
  const bool square = y.taps == x.taps && y.stride == x.stride && y.dilation == x.dilation;
  const bool few_phases = problem.pass != ConvPass::input_gradient || y.stride * x.stride <= kMaxPhases;
  return gpu::properties().architecture == 90 && wide && square && y.taps * x.taps <= kMaxTaps &&
         y.stride <= kMaxStride && few_phases && fits_the_lists(shape);
}

ConvImplementation tile_entry(std::string name, std::span<const TileVariant> variants) {
  return {
      .name = std::move(name),
      .supports =
          [](const ConvProblem& problem) { return problem.pass != ConvPass::weight_gradient && is_supported(problem); },
      .run = [=](const ConvProblem& problem, const ConvTensors& tensors) { run_tiles(problem, tensors, variants); }};
}

ConvImplementation job_entry(std::string name, std::span<const JobVariant> variants) {
  return {.name = std::move(name),
          .supports =
              [=](const ConvProblem& problem) {
                return problem.pass == ConvPass::weight_gradient && is_supported(problem) &&
                       std::ranges::any_of(variants, [&](JobVariant one) { return can_run(one, problem.shape); });
              },
          .run = [=](const ConvProblem& problem, const ConvTensors& tensors) { run_jobs(problem, tensors, variants); }};
}

}  // namespace

void allow_hopper_convolutions(bool allowed) { is_allowed = allowed; }

// The first two choose among the variants, and dispatch gets no further. The rest are for tests and benchmarks.
std::vector<ConvImplementation> hopper_convolutions() {
  std::vector<ConvImplementation> list{tile_entry("wgmma", kTileVariants), job_entry("wgmma_weights", kJobVariants)};
  for (const TileVariant& one : kTileVariants) {
    list.push_back(tile_entry(fmt::format("wgmma/{}x{}", one.channels(), one.pixels), {&one, 1}));
  }
  for (const JobVariant& one : kJobVariants) {
    const int pixels = one.columns * kJobColumn;
    list.push_back(job_entry(fmt::format("wgmma_weights/{}x{}x{}", one.groups * kChunk, one.width, pixels), {&one, 1}));
  }
  return list;
}

}  // namespace kerf::kernels
#else
void kerf::kernels::allow_hopper_convolutions(bool /*allowed*/) {}
std::vector<kerf::kernels::ConvImplementation> kerf::kernels::hopper_convolutions() { return {}; }
#endif
