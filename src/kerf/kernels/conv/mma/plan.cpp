// Chooses a kernel and its grid from the shape and the card alone, so that results are repeatable.
#include "kerf/kernels/conv/mma/plan.h"

#include <algorithm>
#include <limits>
#include <map>
#include <mutex>
#include <span>
#include <tuple>

#include <fmt/core.h>

#include "kerf/kernels/conv/implementations.h"

namespace kerf::kernels::mma {

Size tiles_per_image(const ConvShape& shape, const Kernel& kernel) {
  const Nhwc image = kernel.pass == ConvPass::input_gradient ? shape.input() : shape.output();
  return {ceil_div(image.h, kernel.pixels.height), ceil_div(image.w, kernel.pixels.width)};
}

namespace {

using Kernels = std::span<const Kernel>;

Kernels all_kernels() {
  static const std::vector<Kernel> all = [] {
    std::vector<Kernel> list;
    for (const auto& family : {gather_kernels(), patch_kernels(), patch_weight_gradient_kernels()}) {
      list.insert(list.end(), family.begin(), family.end());
    }
    return list;
  }();
  return all;
}

bool is_within_limits(const ConvProblem& problem) {
  const ConvShape& shape = problem.shape;
  const int64_t largest = std::max({shape.input().numel(), shape.output().numel(), shape.weights().numel()});
  return problem.device == Device::cuda && problem.dtype == DType::bf16 && largest <= std::numeric_limits<int>::max() &&
         gpu::properties().architecture >= 80;
}

bool accepts(const Kernel& kernel, const ConvProblem& problem) {
  const auto suits_patches = [](const ConvAxis& axis) {
    return axis.taps == kSide && axis.stride == 1 && axis.dilation == 1;
  };
  if (kernel.pass != problem.pass) return false;
  return !kernel.uses_patches() || (suits_patches(problem.shape.y) && suits_patches(problem.shape.x));
}

// Forward and input gradient: a block for each tile of the result.
Plan plan_activations(const ConvShape& shape, const Kernel& kernel) {
  const bool backward = kernel.pass == ConvPass::input_gradient;
  Plan plan{shape, &kernel};
  int depth = backward ? shape.filters : shape.channels;
  if (kernel.uses_patches()) {
    plan.pixel_tiles = shape.batch * tiles_per_image(shape, kernel).area();
  } else {
    const int largest_phase =
        shape.batch * ceil_div(shape.y.size, shape.y.stride) * ceil_div(shape.x.size, shape.x.stride);
    plan.pixel_tiles = ceil_div(backward ? largest_phase : shape.output().pixels(), kernel.rows);
    depth *= shape.y.taps * shape.x.taps;
  }
  plan.steps = ceil_div(depth, kernel.depth);
  const int used_stages = std::min(kernel.stages, plan.steps);  // fewer let more blocks share an SM
  plan.launch.grid.x = plan.pixel_tiles * ceil_div(backward ? shape.channels : shape.filters, kernel.columns);
  plan.launch.block.x = kernel.threads;
  plan.launch.shared_bytes = std::max(used_stages * kernel.stage_bytes, kernel.epilogue_bytes);
  return plan;
}

// dw has few tiles, so the pixels are split until there are about `blocks` blocks, but no more.
Plan plan_weight_gradient(const ConvShape& shape, const Kernel& kernel, int blocks) {
  Plan plan{shape, &kernel};
  plan.pixel_tiles = kernel.uses_patches() ? shape.batch * tiles_per_image(shape, kernel).area()
                                           : ceil_div(shape.output().pixels(), kernel.depth);
  const int columns = kernel.uses_patches() ? shape.channels : shape.y.taps * shape.x.taps * shape.channels;
  const int across = ceil_div(columns, kernel.columns);
  const int down = ceil_div(shape.filters, kernel.rows);
  plan.steps = ceil_div(plan.pixel_tiles, std::max(1, blocks / (across * down)));
  plan.launch.grid.x = across;
  plan.launch.grid.y = down;
  plan.launch.grid.z = ceil_div(plan.pixel_tiles, plan.steps);
  plan.launch.block.x = kernel.threads;
  plan.launch.shared_bytes = std::max(kernel.stages * kernel.stage_bytes, kernel.epilogue_bytes);
  return plan;
}

// The work of the busiest SM, in products. It counts padding, traffic and an uneven last round of blocks.
double estimate_cost(const Plan& plan, const gpu::Properties& card) {
  // What it costs to move a byte between an SM and L2.
  constexpr double kHopperByteCost = 16;  // fitted to an H100
  constexpr double kOtherByteCost = 4;    // not measured: scaled by a consumer SM's slower tensor cores
  const double byte_cost = card.architecture == 90 ? kHopperByteCost : kOtherByteCost;

  const Kernel& kernel = *plan.kernel;
  const int taps = kernel.uses_patches() ? kTaps : 1;
  const double results = kernel.rows * kernel.columns;
  const double step = results * kernel.depth * taps + kernel.stage_bytes * byte_cost;
  const double result_bytes =
      kernel.pass == ConvPass::weight_gradient ? results * taps * sizeof(float) : results * sizeof(bf16);
  const int trips = plan.splits() > 1 ? 2 : 1;  // partial sums are written and read again
  const gpu::Extent grid = plan.launch.grid;
  const int rounds = ceil_div(grid.x * grid.y * grid.z, card.multiprocessors);
  return rounds * (plan.steps * step + trips * result_bytes * byte_cost);
}

// A step of 16 channels takes only 32 bytes of a longer pixel, and those come slowly.
bool reads_scraps(const Plan& plan) {
  constexpr int kShallowStep = 16;
  const int channels = plan.kernel->pass == ConvPass::forward ? plan.shape.channels : plan.shape.filters;
  return plan.kernel->depth <= kShallowStep && channels > kShallowStep;
}

Plan choose_plan(const ConvProblem& problem, Kernels candidates, const gpu::Properties& card) {
  std::vector<Plan> plans;
  for (const Kernel& kernel : candidates) {
    if (!accepts(kernel, problem)) continue;
    if (problem.pass != ConvPass::weight_gradient) {
      plans.push_back(plan_activations(problem.shape, kernel));
      continue;
    }
    for (int rounds = 1; rounds <= kernel.resident; ++rounds) {
      plans.push_back(plan_weight_gradient(problem.shape, kernel, rounds * card.multiprocessors));
    }
  }
  return std::ranges::min(plans, {},
                          [&](const Plan& plan) { return std::pair(reads_scraps(plan), estimate_cost(plan, card)); });
}

// The cheapest plan of all kernels. A training step asks for the same few again and again.
const Plan& best_plan(const ConvProblem& problem) {
  static std::mutex mutex;
  static std::map<std::tuple<ConvProblem, int, int>, Plan> plans;
  const gpu::Properties& card = gpu::properties();
  const std::tuple key(problem, card.architecture, card.multiprocessors);
  const std::scoped_lock lock(mutex);
  const auto found = plans.find(key);
  if (found != plans.end()) return found->second;
  return plans.emplace(key, choose_plan(problem, all_kernels(), card)).first->second;
}

void run(const Plan& plan, const ConvTensors& tensors) {
  // An input gradient does not read x, unless it is asked for the sums.
  const bool reads_x = plan.kernel->pass != ConvPass::input_gradient || tensors.moments != nullptr;
  (tensors.pending != nullptr && reads_x ? plan.kernel->run_pending : plan.kernel->run)(plan, tensors);
}

bool has_pending_twin(const ConvProblem& problem) {
  const Plan& plan = best_plan(problem);
  return plan.kernel->run_pending != nullptr && (problem.pass != ConvPass::forward || plan.steps == 1);
}

// Such as "mma/patch_forward_256x32x16".
std::string entry_name(const Kernel& kernel) {
  return fmt::format("mma/{}_{}_{}x{}x{}", kernel.uses_patches() ? "patch" : "gather", name_of(kernel.pass),
                     kernel.rows, kernel.columns, kernel.depth);
}

ConvImplementation alone(const Kernel& kernel) {
  return {
      .name = entry_name(kernel),
      .supports = [&](const ConvProblem& problem) { return is_within_limits(problem) && accepts(kernel, problem); },
      .run = [&](const ConvProblem& problem,
                 const ConvTensors& tensors) { run(choose_plan(problem, {&kernel, 1}, gpu::properties()), tensors); }};
}

}  // namespace
}  // namespace kerf::kernels::mma

namespace kerf::kernels {

std::vector<ConvImplementation> mma_convolutions() {
  if (mma::all_kernels().empty()) return {};
  const auto run_best = [](const ConvProblem& problem, const ConvTensors& tensors) {
    mma::run(mma::best_plan(problem), tensors);
  };
  std::vector<ConvImplementation> list{
      {.name = "mma", .supports = mma::is_within_limits, .run = run_best, .takes_pending_norm = mma::has_pending_twin}};
  for (const mma::Kernel& kernel : mma::all_kernels()) list.push_back(mma::alone(kernel));
  return list;
}

}  // namespace kerf::kernels
