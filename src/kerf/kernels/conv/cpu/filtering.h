// What the CPU's own convolutions share. They take f32 alone; see widened.h.
#pragma once

#include <functional>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/matrix/matrix.h"

namespace kerf::kernels {

/// The forward pass or the input gradient. Both filter one map into another, and differ in how they read the weights.
struct Filtering {
  Filtering(const ConvProblem& problem, const ConvTensors& tensors);

  ConvShape shape;
  bool is_forward;
  Tensor source;
  Tensor target;
  Tensor weights;
  ConvEpilogue epilogue;
  bool accumulates;
};

/// The weights, or their gradient, as a matrix [filters, channels] for each tap.
class TapMatrices {
 public:
  TapMatrices(float* weights, Nhwc shape)
      : channels_(shape.c), starts_(evenly_spaced(weights, shape.n, shape.offset(1, 0, 0))) {}

  RowMatrix operator[](int tap) const { return {starts_, {tap * channels_, channels_}}; }

 private:
  int channels_;
  std::vector<float*> starts_;
};

/// A task of a weight gradient: some of its filters and channels, summed over a part of the batch.
struct GradientShare {
  Stretch items;  ///< lines or tiles
  Stretch filters;
  Stretch channels;
  const TapMatrices* gradient;

  /// To be overwritten.
  RowMatrix of_tap(int tap) const { return (*gradient)[tap].rows(filters).only_columns(channels); }
};

struct ShareSizes {
  int items;         ///< in the whole batch
  int fewest_items;  ///< that are worth a part of their own
  int most_filters;
  int most_channels;
};

/// Runs the shares on all cores, and adds up the parts. Those depend on the sizes alone, and so does the result.
void sum_gradient_shares(const Tensor& gradient, ShareSizes sizes,
                         const std::function<void(const GradientShare&)>& write);

}  // namespace kerf::kernels
