#include "kerf/kernels/conv/cpu/passes.h"
#include "kerf/kernels/conv/cpu/widened.h"
#include "kerf/kernels/conv/implementations.h"

namespace kerf::kernels {
namespace {

template <auto Filter, auto WeightGradient>
void run_on_cpu(const ConvProblem& problem, const ConvTensors& tensors) {
  run_widened(problem, tensors, [](const ConvProblem& wide_problem, const ConvTensors& wide) {
    if (wide_problem.pass == ConvPass::weight_gradient) {
      WeightGradient(wide_problem.shape, wide);
    } else {
      Filter(Filtering(wide_problem, wide));
    }
  });
}

}  // namespace

std::vector<ConvImplementation> cpu_convolutions() {
  const auto is_on_cpu = [](const ConvProblem& problem) { return problem.device == Device::cpu; };
  std::vector<ConvImplementation> list{
      {.name = "winograd",
       .supports = [=](const ConvProblem& problem) { return is_on_cpu(problem) && winograd_pays(problem.shape); },
       .run = run_on_cpu<filter_by_winograd, weight_gradient_by_winograd>},
      {.name = "tap_by_tap", .supports = is_on_cpu, .run = run_on_cpu<filter_tap_by_tap, weight_gradient_tap_by_tap>}};
  const std::vector<ConvImplementation> onednn = onednn_convolutions();
  list.insert(prefers_onednn() ? list.begin() : list.end(), onednn.begin(), onednn.end());
  return list;
}

}  // namespace kerf::kernels
