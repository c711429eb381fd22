#ifdef KERF_GPU
#include <algorithm>
#include <utility>

#include "kerf/kernels/conv/add_partials.h"
#include "kerf/kernels/conv/hopper/job_kernel.cuh"
#include "kerf/kernels/conv/hopper/passes.h"
#include "kerf/kernels/conv/hopper/plan_cache.h"

namespace kerf::kernels::hopper {
namespace {

using Kernel = void (*)(JobArguments);

template <size_t... Index>
Kernel kernel_for(JobVariant variant, std::index_sequence<Index...> /*of kJobVariants*/) {
  const Kernel kernels[] = {
      sum_jobs<kJobVariants[Index].groups, kJobVariants[Index].width, kJobVariants[Index].columns>...};
  return kernels[std::ranges::find(kJobVariants, variant) - kJobVariants.begin()];
}

gpu::TensorMap sums_map(const float* sums, Nhwc weights, int splits) {
  return gpu::make_tensor_map({.data = sums,
                               .dtype = DType::f32,
                               .sizes = {weights.c, weights.h * weights.w, weights.n, splits},
                               .pitches = {weights.c, weights.offset(1, 0, 0), weights.numel()},
                               .box = {kFloatsPerRow, 1, kChunk, 1}});
}

}  // namespace

void run_jobs(const ConvProblem& problem, const ConvTensors& tensors, std::span<const JobVariant> variants) {
  const ConvShape& shape = problem.shape;
  const UploadedPlan<JobPlan, Job>& uploaded = cached_plan(plan_jobs, problem, variants);
  const JobPlan& plan = uploaded.plan;
  const Kernel kernel = kernel_for(plan.variant, std::make_index_sequence<kJobVariants.size()>());
  const gpu::Launch how{.grid = {static_cast<unsigned>(uploaded.item_count())},
                        .block = {static_cast<unsigned>(job_threads(plan.variant.groups))},
                        .shared_bytes = kSharedBytes,
                        .starts_early = true};
  sum_splits(plan.splits, tensors.weights, [&](float* sums) {
    launch(kernel, how,
           {.jobs = uploaded.items(),
            .geometry = plan.geometry,
            .x = box_map(tensors.x, shape.input(), plan.x_box, plan.geometry.stride),
            .dy = box_map(tensors.y, shape.output(), plan.geometry.box),
            .sums = sums_map(sums, shape.weights(), plan.splits)});
  });
}

}  // namespace kerf::kernels::hopper
#endif
