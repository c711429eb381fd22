// The loss where a pixel has one label. The forward pass keeps each pixel's log partition, from which any later pass
// gets a probability with one exp.
#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/loss/ledger.h"

namespace kerf::kernels {
namespace {

template <class T>
struct Softmax {
  LossInputs<T> in;
  float* log_partitions;

  explicit Softmax(const Loss& loss) : in(loss), log_partitions(loss.log_partitions.data<float>()) {}

  KERF_HOST_DEVICE int packs() const { return in.channels / kPack; }
  KERF_HOST_DEVICE float logit(int64_t pixel, int c) const { return in.logits[in.offset(pixel, 0) + c]; }

  // Calls visit(lane, class, logit) for the classes of a pack, without the padding.
  template <class Visit>
  KERF_HOST_DEVICE void for_each_class(int64_t pixel, int pack, Visit visit) const {
    const Pack logits = load(in.logits + in.offset(pixel, pack));
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) {
      if (pack * kPack + lane < in.classes) visit(lane, pack * kPack + lane, logits[lane]);
    }
  }

  KERF_HOST_DEVICE float log_partition(int64_t pixel) const {
    float largest = -INFINITY;
    for (int pack = 0; pack < packs(); ++pack) {
      for_each_class(pixel, pack, [&](int, int, float z) { largest = z > largest ? z : largest; });
    }
    float sum = 0;
    for (int pack = 0; pack < packs(); ++pack) {
      for_each_class(pixel, pack, [&](int, int, float z) { sum += expf(z - largest); });
    }
    return largest + logf(sum);
  }

  // Calls visit(lane, class, probability).
  template <class Visit>
  KERF_HOST_DEVICE void for_each_probability(int64_t pixel, int pack, Visit visit) const {
    const float shift = log_partitions[pixel];
    for_each_class(pixel, pack, [&](int lane, int c, float z) { visit(lane, c, expf(z - shift)); });
  }
};

template <class T>
struct CrossEntropyTerms {
  Softmax<T> softmax;

  KERF_HOST_DEVICE Terms<2, 1> operator()(int64_t pixel, int /*column*/) const {
    const int label = softmax.in.labels[pixel];
    if (label >= softmax.in.classes) return {};
    const float log_partition = softmax.log_partition(pixel);
    softmax.log_partitions[pixel] = log_partition;
    const float weight = softmax.in.weight_of(label);
    return {{{weight * softmax.in.focus.value(log_partition - softmax.logit(pixel, label))}, {weight}}};
  }
};

struct EnterCrossEntropy {
  ClassLedger* ledger;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<2> totals) const {
    ledger->cross_entropy = static_cast<float>(totals.of[0]);
    ledger->weight = static_cast<float>(totals.of[1]);
  }
};

template <class T>
struct DiceTerms {
  Softmax<T> softmax;

  KERF_HOST_DEVICE Terms<3> operator()(int64_t pixel, int pack) const {
    Terms<3> terms{};
    const int label = softmax.in.labels[pixel];
    if (label >= softmax.in.classes) return terms;
    softmax.for_each_probability(pixel, pack, [&](int lane, int c, float p) {
      terms.of[0][lane] = c == label ? p : 0;
      terms.of[1][lane] = p;
      terms.of[2][lane] = c == label ? 1 : 0;
    });
    return terms;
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

// With g = d Dice / d p, a logit's gradient is  term_slope * (p - y)  +  p * (g - the sum of p g over the classes).
template <class T>
struct SoftmaxGradient {
  Softmax<T> softmax;
  bool has_dice;
  const float* dloss;
  SinkWriter<T> dlogits;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const LossInputs<T>& in = softmax.in;
    const int label = in.labels[pixel];
    if (label >= in.classes) {
      for (int pack = 0; pack < softmax.packs(); ++pack) dlogits.write(in.offset(pixel, pack), Pack{});
      return;
    }
    const float term = softmax.log_partitions[pixel] - softmax.logit(pixel, label);
    const float term_slope = in.ledger->term_scale * in.weight_of(label) * in.focus.derivative(term);
    const auto dice_gradient = [&](int c) { return has_dice ? in.ledger[c].dice_gradient(c == label) : 0; };
    float expected = 0;
    for (int pack = 0; has_dice && pack < softmax.packs(); ++pack) {
      softmax.for_each_probability(pixel, pack, [&](int, int c, float p) { expected += p * dice_gradient(c); });
    }
    for (int pack = 0; pack < softmax.packs(); ++pack) {
      Pack gradient{};
      softmax.for_each_probability(pixel, pack, [&](int lane, int c, float p) {
        gradient[lane] = term_slope * (c == label ? p - 1 : p) + p * (dice_gradient(c) - expected);
      });
      dlogits.write(in.offset(pixel, pack), *dloss * gradient);
    }
  }
};

}  // namespace

void sum_softmax_terms(Loss& loss) {
  const Device device = loss.logits.device();
  const Grid grid = Grid::of_packs(loss.logits);
  loss.log_partitions = Tensor::empty({grid.rows}, DType::f32, device);
  dispatch_float(loss.logits.dtype(), [&]<class T>() {
    const Softmax<T> softmax(loss);
    sum_rows(device, {grid.rows}, CrossEntropyTerms<T>{softmax}, EnterCrossEntropy{softmax.in.ledger});
    if (loss.options.dice != 0) sum_rows(device, grid, DiceTerms<T>{softmax}, EnterDice{softmax.in.ledger});
  });
}

void softmax_gradient(const Loss& loss, const Tensor& dloss, const GradSink& dlogits) {
  dispatch_float(loss.logits.dtype(), [&]<class T>() {
    for_each(loss.logits.device(), {loss.log_partitions.numel()},
             SoftmaxGradient<T>{Softmax<T>(loss), loss.options.dice != 0, dloss.data<float>(), dlogits});
  });
}

}  // namespace kerf::kernels
