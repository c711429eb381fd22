// From logits to labels, probabilities and counts.
//
// Logits are [N, h, w, at least `classes`] of f32 or bf16. Every kernel here resizes them bilinearly as it reads, to
// the size of its other tensors, so full-size logits are never stored. Labels lie as tensor/labels.h says.
#pragma once

#include "kerf/tensor/labels.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// What a pixel is asked: one choice among all classes (softmax), or a yes or no for each class (sigmoids).
struct Labelling {
  int classes = 0;
  bool multilabel = false;

  /// The choices made at each pixel, which is the length of a label tensor's last axis.
  KERF_HOST_DEVICE constexpr int planes() const { return multilabel ? classes : 1; }
  /// The answers that each choice has.
  KERF_HOST_DEVICE constexpr int values() const { return multilabel ? 2 : classes; }
  /// A table of truth by prediction for each image and plane. The extra column is for a prediction of kVoid.
  Shape confusion_shape(int64_t images) const { return {images, planes(), values(), values() + 1}; }
};

/// What can be read from logits. All are [N, H, W, planes], except the probabilities.
struct Readout {
  Tensor labels;         ///< u8: the likeliest answer, and of equals the first
  Tensor confidence;     ///< f32: its probability
  Tensor entropy;        ///< f32: -sum of p ln p, from 0 to ln(values)
  Tensor candidates;     ///< u8: the likeliest answer other than 0
  Tensor margins;        ///< f32: its logit less that of answer 0. Where this is positive, it is the label.
  Tensor probabilities;  ///< f32 [N, H, W, classes]
};

enum class Flip { none, horizontal, vertical };

namespace kernels {

/// Softmax, argmax and entropy in one pass. It fills `labels`, and those other tensors of `readout` that are present.
void read_logits(const Readout& readout, const Tensor& logits, Labelling labelling);

/// Adds the pixels whose truth is not void to `counts`, i64 of confusion_shape(N). `predicted` is logits or labels.
void add_confusion(const Tensor& counts, const Tensor& predicted, const Tensor& truth, Labelling labelling);

/// Adds `weight` times the probabilities, flipped, to `sum`: f32 [N, H, W, at least `classes`].
void add_probabilities(const Tensor& sum, const Tensor& logits, Labelling labelling, float weight, Flip flip);

/// Replaces f32 probabilities by logits that have them, so that an average over models reads like one model's output.
void probabilities_to_logits(const Tensor& probabilities, Labelling labelling);

/// The mirror image of [N, H, W, C], of any type.
Tensor flipped(const Tensor& images, Flip flip);

}  // namespace kernels
}  // namespace kerf
