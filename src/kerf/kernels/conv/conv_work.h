#pragma once

#include <algorithm>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/timeline/work.h"

namespace kerf::kernels {

/// Products with the zeros around an image count too, but not those with the zeros that pad its channels.
inline Work work_of(const ConvProblem& problem) {
  const ConvShape& shape = problem.shape;
  const size_t weight_size = problem.pass == ConvPass::weight_gradient ? sizeof(float) : size_of(problem.dtype);
  // A stride above the filter's size skips pixels of x, though its gradient is written whole.
  const int64_t reached = shape.output().pixels() * shape.y.taps * shape.x.taps * shape.channels;
  const bool reads_x = problem.pass != ConvPass::input_gradient;
  const int64_t inputs = reads_x ? std::min(shape.input().numel(), reached) : shape.input().numel();
  const int channels = shape.filled_channels > 0 ? shape.filled_channels : shape.channels;
  return {.flops = 2 * static_cast<double>(shape.output().pixels() * shape.weights().pixels() * channels),
          .bytes = static_cast<double>((inputs + shape.output().numel()) * size_of(problem.dtype) +
                                       shape.weights().numel() * weight_size)};
}

}  // namespace kerf::kernels
