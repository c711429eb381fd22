#include <cmath>

#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/optim/optim.h"

namespace kerf::kernels {
namespace {

struct Arenas {
  float* weights;
  const float* gradients;
  float* first_moments;
  float* second_moments;
  bf16* bf16_weights;
};

// A rule gives a pack's new weights, and keeps its own state.
struct AdamW {
  KERF_HOST_DEVICE static Pack step(const Arenas& arenas, int64_t at, StepRates now, float decay) {
    constexpr float kEpsilon = 1e-8f;
    const Pack weights = load(arenas.weights + at);
    const Pack gradient = load(arenas.gradients + at);
    const Pack first = now.momentum * load(arenas.first_moments + at) + (1 - now.momentum) * gradient;
    const Pack second = static_cast<float>(kSecondBeta) * load(arenas.second_moments + at) +
                        static_cast<float>(1 - kSecondBeta) * (gradient * gradient);
    store(arenas.first_moments + at, first);
    store(arenas.second_moments + at, second);
    const Pack direction = map(
        [now](float m, float v) { return m * now.first_correction / (sqrtf(v * now.second_correction) + kEpsilon); },
        first, second);
    return (1 - now.rate * decay) * weights - now.rate * direction;
  }
};

struct Sgd {
  KERF_HOST_DEVICE static Pack step(const Arenas& arenas, int64_t at, StepRates now, float decay) {
    const Pack weights = load(arenas.weights + at);
    const Pack velocity =
        now.momentum * load(arenas.first_moments + at) + load(arenas.gradients + at) + decay * weights;
    store(arenas.first_moments + at, velocity);
    return weights - now.rate * velocity;
  }
};

struct Lars {
  KERF_HOST_DEVICE static Pack step(const Arenas& arenas, int64_t at, StepRates now, float decay) {
    const Pack weights = load(arenas.weights + at);
    const Pack velocity =
        now.momentum * load(arenas.first_moments + at) + now.rate * (load(arenas.gradients + at) + decay * weights);
    store(arenas.first_moments + at, velocity);
    return weights - velocity;
  }
};

struct SquaredNorms {
  const float* weights;
  const float* gradients;
  float decay;

  KERF_HOST_DEVICE Terms<2, 1> operator()(int64_t pack, int /*column*/) const {
    const Pack weight = load(weights + pack * kPack);
    const Pack gradient = load(gradients + pack * kPack) + decay * weight;
    Terms<2, 1> squares{};
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) {
      squares.of[0][0] += weight[lane] * weight[lane];
      squares.of[1][0] += gradient[lane] * gradient[lane];
    }
    return squares;
  }
};

struct SetTrust {
  float* trust;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<2> squares) const {
    constexpr double kShareOfWeights = 0.001;
    const auto [weights, gradient] = squares.of;
    *trust = weights > 0 && gradient > 0 ? static_cast<float>(kShareOfWeights * sqrt(weights / gradient)) : 1;
  }
};

template <class Rule>
struct Apply {
  Arenas arenas;
  const StepRates* rates;
  const int* withhold;
  const float* trust;  // a further factor on the rate; optional
  float rate_factor;
  float weight_decay;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    if (*withhold != 0) return;
    StepRates now = *rates;
    now.rate *= trust != nullptr ? rate_factor * *trust : rate_factor;
    const int64_t at = pack * kPack;
    const Pack weights = Rule::step(arenas, at, now, weight_decay);
    store(arenas.weights + at, weights);
    if (arenas.bf16_weights != nullptr) store(arenas.bf16_weights + at, weights);
  }
};

template <class Rule>
void apply(const Update& update, const Tensor& trust = {}) {
  const Arenas arenas{update.weights.data<float>(), update.gradients.data<float>(), update.first_moments.data<float>(),
                      update.second_moments.data<float>(), update.bf16_weights.data<bf16>()};
  for_each(update.weights.device(), {update.weights.numel() / kPack},
           Apply<Rule>{arenas, reinterpret_cast<const StepRates*>(update.rates.bytes()), update.withhold.data<int>(),
                       trust.data<float>(), update.rate_factor, update.weight_decay});
}

struct FlagNonFinite {
  const float* values;
  int* flag;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    // Zero times a value is NaN unless it is finite.
    if (std::isnan(sum_of_lanes(0 * load(values + pack * kPack)))) *flag = 1;  // whoever writes, writes the same
  }
};

}  // namespace

void adamw(const Update& update) { apply<AdamW>(update); }
void sgd(const Update& update) { apply<Sgd>(update); }

void lars(const Update& update, bool adapts) {
  Tensor trust;
  if (adapts) {
    trust = Tensor::empty({1}, DType::f32, update.weights.device());
    sum_rows(trust.device(), {update.weights.numel() / kPack},
             SquaredNorms{update.weights.data<float>(), update.gradients.data<float>(), update.weight_decay},
             SetTrust{trust.data<float>()});
  }
  apply<Lars>(update, trust);
}

void flag_non_finite(const Tensor& values, const Tensor& flag) {
  for_each(values.device(), {values.numel() / kPack}, FlagNonFinite{values.data<float>(), flag.data<int>()});
}

}  // namespace kerf::kernels
