// A row for each layer, pass and listed implementation.
#include <algorithm>
#include <memory>

#include <fmt/core.h>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/conv_work.h"
#include "kerf/kernels/conv/cudnn.h"

#include "bench/operand.h"
#include "bench/rows.h"

namespace kerf::bench {
namespace {

using kernels::ConvAxis;
using kernels::ConvImplementation;
using kernels::ConvPass;
using kernels::ConvProblem;
using kernels::ConvShape;

// The operands of one pass, and the definition of any one element of its result.
struct Operands {
  ConvProblem problem;
  ConvShape shape = problem.shape;
  Operand x{shape.input(), problem.dtype, problem.device};
  Operand y{shape.output(), problem.dtype, problem.device};
  Operand weights{shape.weights(), problem.pass == ConvPass::weight_gradient ? DType::f32 : problem.dtype,
                  problem.device};

  const Tensor& result() const {
    if (problem.pass == ConvPass::forward) return y.tensor();
    return problem.pass == ConvPass::input_gradient ? x.tensor() : weights.tensor();
  }

  double definition(int64_t index) const {
    double sum = 0;
    const int64_t filter_size = shape.weights().offset(1, 0, 0);
    if (problem.pass == ConvPass::forward) {
      const Nhwc out = locate(index, shape.output());
      for (int64_t weight = out.c * filter_size; weight < (out.c + 1) * filter_size; ++weight) {
        sum += weights[weight] * linked_x(out, locate(weight, shape.weights()));
      }
    } else if (problem.pass == ConvPass::input_gradient) {
      const Nhwc in = locate(index, shape.input());
      for (int64_t weight = in.c; weight < shape.weights().numel(); weight += shape.channels) {
        sum += weights[weight] * linked_y(in, locate(weight, shape.weights()));
      }
    } else {
      const Nhwc tap = locate(index, shape.weights());
      const Nhwc output = shape.output();
      for (int64_t out = tap.n; out < output.numel(); out += output.c)
        sum += y[out] * linked_x(locate(out, output), tap);
    }
    return sum;
  }

  static int reach(const ConvAxis& axis, int tap) { return tap * axis.dilation - axis.pad; }

  static double read(const Operand& operand, Nhwc size, Nhwc at) {
    const bool is_inside = at.h >= 0 && at.h < size.h && at.w >= 0 && at.w < size.w;
    return is_inside ? operand[size.offset(at.n, at.h, at.w) + at.c] : 0;
  }

  // The element of x that links an element of y with a weight.
  double linked_x(Nhwc out, Nhwc tap) const {
    const int row = out.h * shape.y.stride + reach(shape.y, tap.h);
    const int column = out.w * shape.x.stride + reach(shape.x, tap.w);
    return read(x, shape.input(), {out.n, row, column, tap.c});
  }

  // The element of y that links an element of x with a weight.
  double linked_y(Nhwc in, Nhwc tap) const {
    const int down = in.h - reach(shape.y, tap.h);
    const int across = in.w - reach(shape.x, tap.w);
    if (down % shape.y.stride != 0 || across % shape.x.stride != 0) return 0;
    return read(y, shape.output(), {in.n, down / shape.y.stride, across / shape.x.stride, tap.n});
  }
};

Trial prepare(const ConvProblem& problem, const ConvImplementation& implementation) {
  const auto operands = std::make_shared<Operands>(Operands{problem});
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
