// A row for each layer, pass and listed implementation.
#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/conv_work.h"
#include "kerf/kernels/conv/cudnn.h"

#include "bench/conv_operands.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

using kernels::ConvImplementation;
using kernels::ConvPass;
using kernels::ConvProblem;
using kernels::ConvShape;

Trial prepare(const ConvProblem& problem, const ConvImplementation& implementation) {
  const auto operands = std::make_shared<ConvOperands>(ConvOperands{problem});
  if (const int channels = problem.shape.filled_channels; channels > 0) {
    operands->x.fill_only(channels);
    operands->weights.fill_only(channels);
  }
  operands->result().fill_bytes(0xff);
  const kernels::ConvTensors tensors{
      .x = operands->x.tensor(), .weights = operands->weights.tensor(), .y = operands->y.tensor()};
  return {.run = [=, &implementation] { implementation.run(problem, tensors); },
          .check =
              [=] {
                check_samples(operands->result(), problem.dtype,
                              [&](int64_t index) { return operands->definition(index); });
              }};
}

// Such as "16x32x200x64_k128_r3_s2_d1".
std::string name_of(const ConvShape& shape) {
  return fmt::format("{}x{}x{}x{}_k{}_r{}_s{}_d{}", shape.batch, shape.y.size, shape.x.size, shape.channels,
                     shape.filters, shape.y.taps, shape.y.stride, shape.y.dilation);
}

using Implementations = std::vector<const ConvImplementation*>;

Implementations supporting(const ConvProblem& problem, bool with_cudnn) {
  kernels::use_cudnn(with_cudnn);
  Implementations found;
  for (const ConvImplementation& implementation : kernels::conv_implementations()) {
    if (implementation.supports(problem)) found.push_back(&implementation);
  }
  return found;
}

void add_rows(std::vector<Row>& rows, const std::string& workload, const ConvProblem& problem, ConvChoice choice) {
  // NVIDIA's entries head the list.
  Implementations chosen = supporting(problem, choice.with_cudnn);
  const size_t nvidias = chosen.size() - supporting(problem, /*with_cudnn=*/false).size();
  if (!choice.every_implementation) chosen.resize(nvidias + 1);

  const std::string stem = fmt::format("conv/{}/{}/{}/", workload, name_of(problem.shape), name_of(problem.pass));
  std::vector<std::string> baselines;
  for (const ConvImplementation* implementation : chosen) {
    rows.push_back({.name = stem + implementation->name,
                    .work = kernels::work_of(problem),
                    .baselines = baselines,
                    .prepare = [=] { return prepare(problem, *implementation); }});
    if (baselines.size() < nvidias) baselines.push_back(rows.back().name);
  }
}

}  // namespace

std::vector<Row> convolution_rows(const std::vector<Layer>& layers, Compute compute, ConvChoice choice) {
  std::vector<Row> rows;
  for (const Layer& layer : layers) {
    for (const ConvPass pass : {ConvPass::forward, ConvPass::input_gradient, ConvPass::weight_gradient}) {
      add_rows(rows, layer.workload, {pass, layer.shape, compute.dtype, compute.device}, choice);
    }
  }
  return rows;
}

}  // namespace kerf::bench
