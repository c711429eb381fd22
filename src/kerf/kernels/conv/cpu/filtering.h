// What the CPU's own convolutions share.
#pragma once

#include <functional>

#include "kerf/kernels/conv/conv.h"
#include "kerf/kernels/conv/epilogue.cuh"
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
  ConvEpilogue epilogue;  ///< an input gradient that accumulates is its own residual
};

/// Takes sums through the epilogue into the target.
template <class T>
class TargetWriter {
 public:
  explicit TargetWriter(const Filtering& filtering)
      : target_(filtering.target.data<T>()),
        epilogue_(filtering.epilogue),
        is_plain_(!filtering.epilogue.bias && !filtering.epilogue.goes_beyond_bias()) {}

  /// They start at element `at` of the target, and at `channel` of its pixel.
  template <int Count>
  void write(const float* sums, int64_t at, int channel) const {
    if (is_plain_) return store_lanes<Count>(target_ + at, load_lanes<Count>(sums));
    for (int lane = 0; lane < Count; lane += kPack) {
      store(target_ + at + lane, epilogue_(load(sums + lane), at + lane, channel + lane));
    }
  }

 private:
  T* target_;
  PackEpilogue<T> epilogue_;
  bool is_plain_;
};

/// The weights, or their gradient, as a matrix [filters, channels] for each tap.
template <class T>
class TapMatrices {
 public:
  TapMatrices(T* weights, Nhwc shape)
      : channels_(shape.c), starts_(evenly_spaced(weights, shape.n, shape.offset(1, 0, 0))) {}

  RowMatrixOf<T> operator[](int tap) const { return {starts_, {tap * channels_, channels_}}; }

 private:
  int channels_;
  std::vector<T*> starts_;
};

/// A task of a weight gradient: some of its filters and channels, summed over a part of the batch.
struct GradientShare {
  Stretch items;  ///< lines or tiles
  Stretch filters;
  Stretch channels;
  const TapMatrices<float>* gradient;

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
