#include "kerf/train/semi/perturbed_decoders.h"

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/autograd/semi_ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/kernels/consistency/cut_out.h"
#include "kerf/kernels/consistency/loss.h"
#include "kerf/kernels/consistency/perturb.h"
#include "kerf/kernels/metrics/metrics.h"

namespace kerf {
namespace {

constexpr int kCutOutDecoders = 6;
constexpr float kAdversarialStep = 2;
constexpr float kChannelDropRate = 0.5f;
constexpr float kLeastPeakShare = 0.7f;
constexpr float kMostPeakShare = 0.9f;
constexpr float kFeatureNoise = 0.3f;

}  // namespace

PerturbedDecoders::PerturbedDecoders(const nn::Scope& scope, Tap features, int classes)
    : mode_(&scope.mode()), classes_(classes) {
  const auto add_decoders = [&](int count, Perturbation perturbation) {
    for (int number = 0; number < count; ++number) {
      const nn::Scope own = scope / "aux_decoders" / static_cast<int>(auxiliaries_.size());
      auxiliaries_.push_back({{own, features, classes}, perturbation, number, Random(0).fork(own.prefix())});
    }
  };
  add_decoders(2, Perturbation::adversarial);
  add_decoders(6, Perturbation::dropout);
  add_decoders(kCutOutDecoders, Perturbation::cut_out);
  add_decoders(2, Perturbation::context_masking);
  add_decoders(2, Perturbation::object_masking);
  add_decoders(6, Perturbation::feature_drop);
  add_decoders(6, Perturbation::feature_noise);
}

Var PerturbedDecoders::disagreement(const Logits& main) const {
  const Tensor logits = main.main.resized().value();
  const Tensor target = Tensor::zeros(logits.shape(), DType::f32, logits.device());
  kernels::add_probabilities(target, logits, {classes_}, 1, Flip::none);
  const Tensor labels = Tensor::empty(logits.shape().with(-1, 1), DType::u8, logits.device());
  kernels::read_logits({.labels = labels}, logits, {classes_});
  const Draws cut_out_draws(Random(0).fork("cut-outs"), mode_->noise_seed);
  const Guide guide{labels, kernels::cut_out_masks(labels, kCutOutDecoders, main.features.size(), cut_out_draws)};

  Var mean = Tensor::zeros({1}, DType::f32, logits.device());
  for (const Auxiliary& auxiliary : auxiliaries_) {
    const Var prediction = auxiliary.decoder(perturb(main.features, auxiliary, guide), main.main.size);
    mean = add(mean, consistency_loss(prediction, target, classes_), 1 / static_cast<float>(auxiliaries_.size()));
  }
  return mean;
}

Var PerturbedDecoders::perturb(const Var& features, const Auxiliary& auxiliary, const Guide& guide) const {
  const Draws draws(auxiliary.stream, mode_->noise_seed);
  const int64_t batch = features.nhwc().n;
  switch (auxiliary.perturbation) {
    case Perturbation::adversarial:
      return add(features, adversarial_direction(features.value(), auxiliary.decoder, draws), kAdversarialStep);
    case Perturbation::dropout:
      return dropout(features, {kChannelDropRate, DropUnit::channel, auxiliary.stream, mode_->noise_seed});
    case Perturbation::cut_out:
      return mask_pixels(features, guide.cut_outs.slice(auxiliary.number * batch, batch));
    case Perturbation::context_masking:
      return mask_pixels(features, kernels::region_mask(guide.labels, kernels::Region::objects, features.size()));
    case Perturbation::object_masking:
      return mask_pixels(features, kernels::region_mask(guide.labels, kernels::Region::background, features.size()));
    case Perturbation::feature_drop:
      return mask_pixels(features, kernels::quiet_mask(features.value(), kLeastPeakShare, kMostPeakShare, draws));
    default:
      return jitter(features, kFeatureNoise, draws);
  }
}

// The gradient of KL(p || q), where p is the decoder's softmax and q the same after a tiny step in a random direction.
// In the logits that gradient is q - p. A step of 1e-6, as the authors take it, drowns in rounding, so this takes the
// limit instead: the derivative of p along the direction.
Tensor PerturbedDecoders::adversarial_direction(const Tensor& features, const ShuffleDecoder& decoder,
                                                Draws draws) const {
  Tape tape;
  const Var start = Var::with_gradient(features);
  const auto [logits, slope] = decoder.probe(start, kernels::random_direction(features, draws));
  tape.backward(logits, kernels::softmax_slope(logits.value(), slope, classes_));
  return kernels::unit_images(start.gradient()->tensor());
}

}  // namespace kerf
