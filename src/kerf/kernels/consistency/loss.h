// How far one prediction is from another: the mean, over pixels and classes, of (softmax(logits) - target)^2.
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

struct ConsistencyLoss {
  Tensor value;  ///< f32 [1]
  // The rest is what the backward pass needs.
  Tensor logits;
  Tensor target;
  int classes = 0;
  Tensor pixel_sums;
};

/// `target` is f32 in the shape of the logits, and 0 in their padding.
ConsistencyLoss consistency_loss(const Tensor& logits, const Tensor& target, int classes);
void consistency_loss_backward(const ConsistencyLoss& loss, const Tensor& dloss, const GradSink& dlogits);

/// The derivative of softmax(logits) as the logits move along `slope`, which is like them.
Tensor softmax_slope(const Tensor& logits, const Tensor& slope, int classes);

}  // namespace kerf::kernels
