// Cross-entropy plus Dice, in one pass each way, and a second forward one for the Dice of a softmax.
//
//   one label a pixel   p = softmax(logits)   the mean of -ln p[label], each pixel weighted by its class
//   several a pixel     p = sigmoid(logits)   the mean binary cross-entropy, each positive weighted by its class
//   Dice                the mean over classes of 1 - 2 sum(p y) / (sum(p) + sum(y)), summed over the whole batch;
//                       a class that is absent from the batch adds nothing, but counts in the mean
//
// Labels lie as tensor/labels.h says. Void pixels count nowhere. If all are void, the loss and its gradient are 0.
#pragma once

#include "kerf/kernels/launch/sink.h"
#include "kerf/kernels/resample/resize.h"

namespace kerf {

struct LossOptions {
  int classes = 0;  ///< the logits' further channels are padding
  bool multilabel = false;
  float cross_entropy = 1;  ///< the weight of this term
  float dice = 0;           ///< the weight of this term
  /// Above 0 it makes cross-entropy the focal loss: each term b becomes b * (1 - exp(-b))^gamma.
  float focal_gamma = 0;
  Tensor class_weights;  ///< f32 [classes] on the logits' device; optional
  /// The batch is that of all ranks together. Each gets its whole loss, and the gradient for its own logits.
  bool spans_ranks = false;
};

namespace kernels {

struct Loss {
  Tensor value;  ///< f32 [1]
  // The rest is what the backward pass needs.
  LossOptions options;
  Tensor logits;
  Tensor labels;
  Interpolation stretch = Interpolation::bilinear;
  Tensor log_partitions;  ///< softmax: f32 [pixels], ln of the sum of exp(logits)
  Tensor ledger;          ///< the sums over the batch, and the gradient's constants that follow from them
};

/// The logits have as many rows as the labels. Rows of another length are resized by `stretch` as they are read.
Loss segmentation_loss(const Tensor& logits, const Tensor& labels, const LossOptions& options,
                       Interpolation stretch = Interpolation::bilinear);
/// `dloss` is f32 [1].
void segmentation_loss_backward(const Loss& loss, const Tensor& dloss, const GradSink& dlogits);

}  // namespace kernels
}  // namespace kerf
