#pragma once

#include "kerf/kernels/conv/conv.h"

#include "bench/operand.h"

namespace kerf::bench {

/// The operands of one pass, and the definition of any one element of its result.
struct ConvOperands {
  using ConvPass = kernels::ConvPass;

  kernels::ConvProblem problem;
  kernels::ConvShape shape = problem.shape;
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

  static int reach(const kernels::ConvAxis& axis, int tap) { return tap * axis.dilation - axis.pad; }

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

}  // namespace kerf::bench
