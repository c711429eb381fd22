#include "kerf/kernels/conv/cpu/passes.h"
#include "kerf/kernels/conv/cpu/widened.h"
#include "kerf/kernels/conv/implementations.h"

namespace kerf::kernels {
namespace {

template <auto Filter, auto WeightGradient>
void run_on_cpu(const ConvProblem& problem, const ConvTensors& tensors) {
  if (problem.pass == ConvPass::weight_gradient) {
    WeightGradient(problem.shape, tensors);
  } else {
    Filter(Filtering(problem, tensors));
  }
}

void run_tap_by_tap(const ConvProblem& problem, const ConvTensors& tensors) {
  widen_if_needed(problem, tensors, run_on_cpu<filter_tap_by_tap, weight_gradient_tap_by_tap>);
}

}  // namespace

std::vector<ConvImplementation> cpu_convolutions() {
  const auto is_on_cpu = [](const ConvProblem& problem) { return problem.device == Device::cpu; };
  std::vector<ConvImplementation> list{
      {.name = "winograd",
       .supports = [=](const ConvProblem& problem) { return is_on_cpu(problem) && winograd_pays(problem); },
       .run = run_on_cpu<filter_by_winograd, weight_gradient_by_winograd>},
      {.name = "tap_by_tap", .supports = is_on_cpu, .run = run_tap_by_tap}};
  for (const ConvImplementation& onednn : onednn_convolutions()) {
    const auto goes_first = [=](const ConvProblem& problem) {
      return is_on_cpu(problem) && prefers_onednn(problem.dtype);
    };
    list.insert(list.begin(), {.name = "onednn/first", .supports = goes_first, .run = onednn.run});
    list.push_back(onednn);
  }
  return list;
}

}  // namespace kerf::kernels
