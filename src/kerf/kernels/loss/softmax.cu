// The loss where a pixel has one label. The forward pass keeps each pixel's log partition, from which any later pass
// gets a probability with one exp.
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/loss/ledger.h"
#include "kerf/kernels/loss/logit_rows.cuh"

namespace kerf::kernels {
namespace {

/// The pack of function(class).
template <class Function>
KERF_HOST_DEVICE Pack by_class(int pack, Function function) {
  Pack result;
  KERF_EACH_LANE
  for (int lane = 0; lane < kPack; ++lane) result[lane] = function(pack * kPack + lane);
  return result;
}

KERF_HOST_DEVICE Pack one_hot(int pack, int label) {
  return by_class(pack, [label](int c) { return c == label ? 1.f : 0.f; });
}

KERF_HOST_DEVICE Pack exp_less(const Pack& z, float shift) {
  return map([shift](float logit) { return exponential(logit - shift); }, z);
}

template <class Logits>
struct Softmax {
  Logits logits;
  LossInputs in;
  float* log_partitions;

  explicit Softmax(const Loss& loss) : logits(loss), in(loss), log_partitions(loss.log_partitions.data<float>()) {}

  // The padding counts as minus infinity, so that its probability is 0.
  KERF_HOST_DEVICE Pack class_logits(int64_t pixel, int pack) const {
    const Pack is_class = by_class(pack, [this](int c) { return c < in.classes ? 1.f : 0.f; });
    return map([](float logit, float counts) { return counts != 0 ? logit : -INFINITY; }, logits[pixel][pack],
               is_class);
  }

  // In one pass: the sum so far is rescaled whenever a larger logit turns up.
  KERF_HOST_DEVICE float log_partition(int64_t pixel) const {
    float largest = -INFINITY;
    float sum = 0;
    for (int pack = 0; pack < in.packs; ++pack) {
      const Pack z = class_logits(pixel, pack);
      const float before = largest;
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) largest = z[lane] > largest ? z[lane] : largest;
      sum = (pack > 0 ? sum * exponential(before - largest) : 0) + sum_of_lanes(exp_less(z, largest));
    }
    return largest + logf(sum);
  }

  KERF_HOST_DEVICE Pack probabilities(int64_t pixel, int pack) const {
    return exp_less(class_logits(pixel, pack), log_partitions[pixel]);
  }

  KERF_HOST_DEVICE float cross_entropy(int64_t pixel, int label) const {
    return log_partitions[pixel] - logits[pixel].of_class(label);
  }
};

template <class Logits>
struct CrossEntropyTerms {
  Softmax<Logits> softmax;

  KERF_HOST_DEVICE Terms<2, 1> operator()(int64_t pixel, int /*column*/) const {
    const int label = softmax.in.labels[pixel];
    if (label >= softmax.in.classes) return {};
    softmax.log_partitions[pixel] = softmax.log_partition(pixel);
    const float weight = softmax.in.weight_of(label);
    return {{{weight * softmax.in.focus.value(softmax.cross_entropy(pixel, label))}, {weight}}};
  }
};

struct EnterCrossEntropy {
  ClassLedger* ledger;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<2> totals) const {
    ledger->cross_entropy = static_cast<float>(totals.of[0]);
    ledger->weight = static_cast<float>(totals.of[1]);
  }
};

template <class Logits>
struct DiceTerms {
  Softmax<Logits> softmax;

  KERF_HOST_DEVICE Terms<3> operator()(int64_t pixel, int pack) const {
    const int label = softmax.in.labels[pixel];
    if (label >= softmax.in.classes) return Terms<3>{};
    const Pack p = softmax.probabilities(pixel, pack);
    const Pack y = one_hot(pack, label);
    return {p * y, p, y};
  }
};

struct EnterDice {
  ClassLedger* ledger;

  KERF_HOST_DEVICE void operator()(int c, Totals<3> totals) const {
    ledger[c].overlap = static_cast<float>(totals.of[0]);
    ledger[c].predicted = static_cast<float>(totals.of[1]);
    ledger[c].labelled = static_cast<float>(totals.of[2]);
  }
};

// With g = d Dice / d p, a logit's gradient is  term * (p - y)  +  p * (g - the sum of p g over the classes).
template <class Logits>
struct SoftmaxGradient {
  struct Slopes {
    float term;
    float expected_dice;
  };

  Softmax<Logits> softmax;
  bool has_dice;
  const float* dloss;

  KERF_HOST_DEVICE Pack dice_gradient(int pack, int label) const {
    return by_class(pack, [&](int c) { return softmax.in.ledger[c].dice_gradient(c == label); });
  }

  KERF_HOST_DEVICE Slopes slopes(int64_t pixel) const {
    const LossInputs& in = softmax.in;
    const int label = in.labels[pixel];
    if (label >= in.classes) return {};
    Pack expected{};
    for (int pack = 0; has_dice && pack < in.packs; ++pack) {
      expected = expected + softmax.probabilities(pixel, pack) * dice_gradient(pack, label);
    }
    return {in.ledger->term_scale * in.weight_of(label) * in.focus.derivative(softmax.cross_entropy(pixel, label)),
            sum_of_lanes(expected)};
  }

  KERF_HOST_DEVICE Pack gradient(int64_t pixel, int pack, Slopes shared) const {
    const int label = softmax.in.labels[pixel];
    if (label >= softmax.in.classes) return Pack{};
    const Pack p = softmax.probabilities(pixel, pack);
    Pack sum = shared.term * (p - one_hot(pack, label));
    if (has_dice) sum = sum + p * dice_gradient(pack, label) - shared.expected_dice * p;
    return *dloss * sum;
  }
};

}  // namespace

void sum_softmax_terms(Loss& loss) {
  const Device device = loss.logits.device();
  const int64_t pixels = loss.labels.nhwc().pixels();
  loss.log_partitions = Tensor::empty({pixels}, DType::f32, device);
  dispatch_logits(loss, [&]<class Logits>() {
    const Softmax<Logits> softmax(loss);
    sum_rows(device, {pixels}, CrossEntropyTerms<Logits>{softmax}, EnterCrossEntropy{softmax.in.ledger});
    if (loss.options.dice == 0) return;
    sum_rows(device, {pixels, softmax.in.packs}, DiceTerms<Logits>{softmax}, EnterDice{softmax.in.ledger});
  });
}

void softmax_gradient(const Loss& loss, const Tensor& dloss, const GradSink& dlogits) {
  dispatch_logits(loss, [&]<class Logits>() {
    const SoftmaxGradient<Logits> rule{Softmax<Logits>(loss), loss.options.dice != 0, dloss.data<float>()};
    write_gradient(loss, rule.softmax.logits, rule, dlogits);
  });
}

}  // namespace kerf::kernels
