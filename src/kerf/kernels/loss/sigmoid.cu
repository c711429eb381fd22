// The loss where a pixel may have several labels. Every class stands alone.
#include "kerf/kernels/elementwise/activate.h"
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/loss/ledger.h"
#include "kerf/kernels/loss/logit_rows.cuh"

namespace kerf::kernels {
namespace {

struct Bernoulli {
  float probability;
  float cross_entropy;
};

// Calls visit(lane, class, whether it is labelled, Bernoulli) for each class of a pack that is not void at a pixel.
template <class Visit>
KERF_HOST_DEVICE void for_each_label(const LossInputs& in, const Pack& logits, int64_t pixel, int pack, Visit visit) {
  const Pack probability = map([](float logit) { return sigmoid(logit); }, logits);
  // The cross-entropy goes through exp(-|logit|), which cannot overflow.
  const Pack softening = map([](float logit) { return log_of_one_plus(exponential(-fabsf(logit))); }, logits);
  const Pack wrong_if_absent = map([](float logit) { return logit > 0 ? logit : 0; }, logits);
  const Pack wrong_if_labelled = map([](float logit) { return logit < 0 ? -logit : 0; }, logits);
#pragma unroll
  for (int lane = 0; lane < kPack; ++lane) {
    const int c = pack * kPack + lane;
    const int label = c < in.classes ? in.labels[pixel * in.classes + c] : kVoid;
    if (label == kVoid) continue;
    const float wrongness = label != 0 ? wrong_if_labelled[lane] : wrong_if_absent[lane];
    visit(lane, c, label != 0, Bernoulli{probability[lane], wrongness + softening[lane]});
  }
}

template <class Logits>
struct SigmoidTerms {
  Logits logits;
  LossInputs in;

  KERF_HOST_DEVICE Terms<5> operator()(int64_t pixel, int pack) const {
    Terms<5> terms{};
    for_each_label(in, logits[pixel][pack], pixel, pack, [&](int lane, int c, bool is_labelled, Bernoulli guess) {
      terms.of[0][lane] = (is_labelled ? in.weight_of(c) : 1) * in.focus.value(guess.cross_entropy);
      terms.of[1][lane] = 1;
      terms.of[2][lane] = is_labelled ? guess.probability : 0;
      terms.of[3][lane] = guess.probability;
      terms.of[4][lane] = is_labelled ? 1 : 0;
    });
    return terms;
  }
};

struct EnterSums {
  ClassLedger* ledger;

  KERF_HOST_DEVICE void operator()(int c, Totals<5> totals) const {
    const auto sum = [&](int index) { return static_cast<float>(totals.of[index]); };
    ledger[c] = {.cross_entropy = sum(0), .weight = sum(1), .overlap = sum(2), .predicted = sum(3), .labelled = sum(4)};
  }
};

template <class Logits>
struct SigmoidGradient {
  struct Slopes {};

  Logits logits;
  LossInputs in;
  const float* dloss;

  KERF_HOST_DEVICE Slopes slopes(int64_t /*pixel*/) const { return {}; }

  KERF_HOST_DEVICE Pack gradient(int64_t pixel, int pack, Slopes /*shared*/) const {
    Pack sum{};
    for_each_label(in, logits[pixel][pack], pixel, pack, [&](int lane, int c, bool is_labelled, Bernoulli guess) {
      const ClassLedger& own = in.ledger[c];
      const float p = guess.probability;
      const float error = is_labelled ? in.weight_of(c) * (p - 1) : p;
      sum[lane] = own.term_scale * in.focus.derivative(guess.cross_entropy) * error +
                  own.dice_gradient(is_labelled) * p * (1 - p);
    });
    return *dloss * sum;
  }
};

}  // namespace

void sum_sigmoid_terms(const Loss& loss) {
  dispatch_logits(loss, [&]<class Logits>() {
    const LossInputs in(loss);
    sum_rows(loss.logits.device(), {loss.labels.nhwc().pixels(), in.packs}, SigmoidTerms<Logits>{Logits(loss), in},
             EnterSums{in.ledger});
  });
}

void sigmoid_gradient(const Loss& loss, const Tensor& dloss, const GradSink& dlogits) {
  dispatch_logits(loss, [&]<class Logits>() {
    const SigmoidGradient<Logits> rule{Logits(loss), LossInputs(loss), dloss.data<float>()};
    write_gradient(loss, rule.logits, rule, dlogits);
  });
}

}  // namespace kerf::kernels
