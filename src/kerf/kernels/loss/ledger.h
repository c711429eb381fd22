// What the softmax and the sigmoid form of the loss share.
#pragma once

#include <cmath>

#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/loss/loss.h"

namespace kerf::kernels {

/// One class's sums over the batch. Under softmax the first class holds the first two for all.
struct ClassLedger {
  float cross_entropy;
  float weight;     ///< what the cross-entropy is divided by
  float overlap;    ///< sum of p y
  float predicted;  ///< sum of p
  float labelled;   ///< sum of y
  // d loss / d p = dice_offset + dice_slope * y, and d loss / d (a cross-entropy term) = term_scale.
  float dice_offset;
  float dice_slope;
  float term_scale;

  KERF_HOST_DEVICE float dice_gradient(bool is_labelled) const { return dice_offset + (is_labelled ? dice_slope : 0); }
};

/// The focal loss's factor on a cross-entropy term.
struct Focus {
  float gamma;

  KERF_HOST_DEVICE float value(float term) const { return gamma == 0 ? term : term * powf(-expm1f(-term), gamma); }

  KERF_HOST_DEVICE float derivative(float term) const {
    if (gamma == 0) return 1;
    const float miss = -expm1f(-term);
    return miss > 0 ? powf(miss, gamma) * (1 + gamma * term * (1 - miss) / miss) : 0;
  }
};

/// All but the logits.
struct LossInputs {
  const uint8_t* labels;
  const float* class_weights;
  ClassLedger* ledger;
  int classes;
  int packs;
  Focus focus;

  explicit LossInputs(const Loss& loss)
      : labels(loss.labels.data<uint8_t>()),
        class_weights(loss.options.class_weights.data<float>()),
        ledger(reinterpret_cast<ClassLedger*>(loss.ledger.bytes())),
        classes(loss.options.classes),
        packs(loss.logits.nhwc().c / kPack),
        focus{loss.options.focal_gamma} {}

  KERF_HOST_DEVICE float weight_of(int label) const { return class_weights != nullptr ? class_weights[label] : 1; }
};

// Each form fills the ledger's sums, and turns its constants into a gradient.
void sum_softmax_terms(Loss& loss);
void sum_sigmoid_terms(const Loss& loss);
void softmax_gradient(const Loss& loss, const Tensor& dloss, const GradSink& dlogits);
void sigmoid_gradient(const Loss& loss, const Tensor& dloss, const GradSink& dlogits);

}  // namespace kerf::kernels
