#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/loss/ledger.h"
#include "kerf/tensor/ranks.h"

namespace kerf::kernels {
namespace {

// From the sums to the loss and the gradient's constants. It is a few numbers a class, so one thread does it.
struct CloseLedger {
  ClassLedger* ledger;
  float* loss;
  int classes;
  float cross_entropy_weight;
  float dice_weight;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int /*column*/) const {
    float terms = 0;
    float weight = 0;
    for (int c = 0; c < classes; ++c) {
      terms += ledger[c].cross_entropy;
      weight += ledger[c].weight;
    }
    const float term_scale = weight > 0 ? cross_entropy_weight / weight : 0;
    float total = term_scale * terms;
    for (int c = 0; c < classes; ++c) {
      ClassLedger& own = ledger[c];
      own.term_scale = term_scale;
      if (own.labelled == 0) continue;
      const float share = dice_weight / static_cast<float>(classes);
      const float size = own.predicted + own.labelled;
      const float dice = 2 * own.overlap / size;
      total += share * (1 - dice);
      own.dice_offset = share * dice / size;
      own.dice_slope = -share * 2 / size;
    }
    *loss = total;
  }
};

}  // namespace

Loss segmentation_loss(const Tensor& logits, const Tensor& labels, const LossOptions& options, Interpolation stretch) {
  const Device device = logits.device();
  const auto channels = logits.shape()[-1];
  const Shape expected = logits.shape().with(-2, labels.nhwc().w).with(-1, options.multilabel ? options.classes : 1);
  if (labels.shape() != expected || options.classes > channels || channels % kPack != 0) {
    fail("loss: logits {} of {} classes do not fit labels {}", logits.shape().text(), options.classes,
         labels.shape().text());
  }
  Loss loss{.value = Tensor::empty({1}, DType::f32, device),
            .options = options,
            .logits = logits,
            .labels = labels,
            .stretch = stretch,
            .ledger = Tensor::zeros({channels, sizeof(ClassLedger) / sizeof(float)}, DType::f32, device)};
  if (options.multilabel) {
    sum_sigmoid_terms(loss);
  } else {
    sum_softmax_terms(loss);
  }
  if (options.spans_ranks) ranks::sum(loss.ledger);
  for_each(device, {},
           CloseLedger{reinterpret_cast<ClassLedger*>(loss.ledger.bytes()), loss.value.data<float>(), options.classes,
                       options.cross_entropy, options.dice});
  return loss;
}

void segmentation_loss_backward(const Loss& loss, const Tensor& dloss, const GradSink& dlogits) {
  if (loss.options.multilabel) {
    sigmoid_gradient(loss, dloss, dlogits);
  } else {
    softmax_gradient(loss, dloss, dlogits);
  }
}

}  // namespace kerf::kernels
