// A depthwise convolution filters each channel by itself, so it is bound by memory and has no use for tensor cores.
//
// Filters are 3x3 or 5x5. Weights and their gradient are f32 [tap y, tap x, channels], and `filters` equals `channels`.
#pragma once

#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/conv/epilogue.h"
#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

struct DepthwiseOperands {
  ConvShape shape;
  Tensor x;
  Tensor weights;
};

void depthwise(const DepthwiseOperands& operands, const ConvEpilogue& epilogue, const Tensor& y);
void depthwise_backward(const DepthwiseOperands& operands, const Tensor& dy, const GradSink& dx,
                        const GradSink& dweights);

}  // namespace kerf::kernels
