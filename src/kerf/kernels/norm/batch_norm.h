// BatchNorm, with the residual addition and the activation that usually follow it:
//
//   y = activation((x - mean) / sqrt(variance + epsilon) * gamma + beta + residual)
#pragma once

#include "kerf/kernels/elementwise/activation.h"
#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// One channel's statistics over any number of batches.
struct PooledMoments {
  double count;
  double mean;
  double squares;  ///< the sum of the squared distances from the mean
};

struct BatchNormArgs {
  Tensor x;         ///< [..., channels]
  Tensor residual;  ///< like x; optional, and only with ReLU or no activation
  Tensor gamma;     ///< f32 [channels], as are the next three
  Tensor beta;
  Tensor running_mean;
  Tensor running_variance;
  /// Optional: x's sums, as a convolution leaves them (ConvTensors::moments).
  Tensor moments;
  /// Normalise by this batch's statistics and move the running ones towards them, or else use the running ones.
  bool uses_batch_statistics = true;
  /// The batch is that of all ranks together. The gradients of gamma and beta are still each rank's own terms.
  bool spans_ranks = false;
  /// Optional, and for a pass without gradients: the bytes of a PooledMoments for each channel, zero at first. The
  /// batch joins those before it, and the statistics of them all normalise it and replace the running ones.
  Tensor pool;
  Activation activation = Activation::none;
  float epsilon = 1e-5f;
  float momentum = 0.1f;
};

/// What the backward pass needs.
struct BatchNormSaved {
  Tensor x;
  /// Only where a residual hides from x whether the ReLU was open: a bit for each of its elements, in u8.
  Tensor is_open;
  Tensor beta;
  Tensor coefficients;  ///< f32 [3, channels]: the mean, 1 / deviation, and gamma / deviation
  bool used_batch_statistics = true;
  bool spans_ranks = false;
  Activation activation = Activation::none;
};

struct BatchNormSinks {
  GradSink x;
  GradSink residual;
  GradSink gamma;
  GradSink beta;
};

BatchNormSaved batch_norm(const BatchNormArgs& args, const Tensor& y);
/// Its two halves: the first takes the statistics, and the second is the pass that writes y and `is_open`.
BatchNormSaved prepare_batch_norm(const BatchNormArgs& args);
void apply_batch_norm(const BatchNormSaved& saved, const Tensor& residual, const Tensor& y);

/// `sums` are optional: those that the convolution which wrote dy has left (ConvTensors::pending).
void batch_norm_backward(const BatchNormSaved& saved, const Tensor& dy, const BatchNormSinks& sinks,
                         const Tensor& sums = {});

}  // namespace kerf::kernels
