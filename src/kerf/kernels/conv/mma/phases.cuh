// At stride u, the pixels of dx fall into u x u phases by their coordinates modulo u. Each phase is reached by its own
// subset of the taps, so it is a dense convolution of dy with that subset, and no product is wasted on a gap.
#pragma once

#include <algorithm>
#include <numeric>
#include <vector>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/mma/matrices.cuh"

namespace kerf::kernels::mma {

struct Phase {
  Im2col dy;
  TapSubset weights;
  int first_pixel;
};

/// The input pixels that equal `phase` modulo the stride, and the taps that reach them, along one axis.
struct AxisPhase {
  int pixels;
  int first_tap = 0;
  int tap_period;
  int taps;
  Windows windows;  ///< into dy

  // Input pixel i * stride + phase meets tap t at output pixel i + (phase + pad - t * dilation) / stride, if whole.
  AxisPhase(const ConvAxis& axis, int phase) {
    const auto distance = [&](int tap) { return phase + axis.pad - tap * axis.dilation; };
    pixels = ceil_div(axis.size - phase, axis.stride);
    tap_period = axis.stride / std::gcd(axis.stride, axis.dilation);
    while (first_tap < axis.taps && distance(first_tap) % axis.stride != 0) ++first_tap;
    taps = ceil_div(axis.taps - first_tap, tap_period);
    windows = {.count = pixels,
               .taps = taps,
               .size = axis.outputs(),
               .stride = 1,
               .origin = distance(first_tap) / axis.stride,
               .dilation = -tap_period * axis.dilation / axis.stride};
  }
};

/// The phases that have work to do, those with the most taps first. One without taps fills its pixels with zeros.
inline std::vector<Phase> list_phases(const ConvShape& shape, const ConvTensors& tensors) {
  std::vector<Phase> phases;
  for (int top = 0; top < shape.y.stride; ++top) {
    for (int left = 0; left < shape.x.stride; ++left) {
      const AxisPhase y(shape.y, top);
      const AxisPhase x(shape.x, left);
      const int pixels = shape.batch * y.pixels * x.pixels;
      const int depth = y.taps * x.taps * shape.filters;
      if (pixels == 0 || (depth == 0 && tensors.accumulate)) continue;
      const Im2col dy{tensors.y.data<bf16>(), pixels, depth, y.windows, x.windows, shape.filters};
      const TapSubset weights{
          .first_tap = tensors.weights.data<bf16>() + shape.weights().offset(0, y.first_tap, x.first_tap),
          .rows = depth,
          .columns = shape.channels,
          .taps_across = x.taps,
          .filters = shape.filters,
          .down_pitch = y.tap_period * shape.x.taps * shape.channels,
          .across_pitch = x.tap_period * shape.channels,
          .filter_pitch = shape.y.taps * shape.x.taps * shape.channels};
      phases.push_back({dy, weights, top * shape.x.size + left});
    }
  }
  std::ranges::sort(phases, [](const Phase& a, const Phase& b) { return a.dy.columns > b.dy.columns; });
  return phases;
}

}  // namespace kerf::kernels::mma
