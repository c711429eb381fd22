#include "kerf/kernels/optim/optim.h"

#include <cmath>

#include <gmock/gmock.h>

#include "support/support.h"

namespace kerf::kernels {
namespace {

constexpr int kCount = 2072;

Update fresh_update(Device device) {
  return {.weights = random_tensor({kCount}, {device, DType::f32}, 1),
          .first_moments = Tensor::zeros({kCount}, DType::f32, device),
          .second_moments = Tensor::zeros({kCount}, DType::f32, device),
          .bf16_weights = poisoned({kCount}, {device, DType::bf16}),
          .withhold = Tensor::zeros({1}, DType::i32, device),
          .rate_factor = 0.5f,
          .weight_decay = 0.125f};
}

// Runs three steps of a kernel beside rule(weight, gradient, first moment, second moment, step) in fp64.
template <class Rule>
void expect_follows(Device device, void (*kernel)(const Update&), Rule rule) {
  Update update = fresh_update(device);
  Doubles weights = to_doubles(update.weights);
  Doubles first(kCount);
  Doubles second(kCount);
  for (int step = 1; step <= 3; ++step) {
    update.gradients = random_tensor({kCount}, {device, DType::f32}, 10 + step);
    update.rates = from_doubles({0.2, 0.9, 1 / (1 - std::pow(0.9, step)), 1 / (1 - std::pow(0.999, step))}, {4},
                                {device, DType::f32});
    kernel(update);
    const Doubles gradients = to_doubles(update.gradients);
    for (int i = 0; i < kCount; ++i) rule(weights[i], gradients[i], first[i], second[i], step);
  }
  EXPECT_TRUE(is_close(update.weights, weights, 1e-6));
  EXPECT_TRUE(is_close(update.bf16_weights, weights, 3e-3));
}

KERF_TEST_ON_BOTH_DEVICES(Optimizers);

TEST_P(Optimizers, AdamW) {
  expect_follows(device(), adamw, [](double& w, double g, double& m, double& v, int step) {
    w *= 1 - 0.1 * 0.125;
    m = 0.9 * m + 0.1 * g;
    v = 0.999 * v + 0.001 * g * g;
    w -= 0.1 * m / (1 - std::pow(0.9, step)) / (std::sqrt(v / (1 - std::pow(0.999, step))) + 1e-8);
  });
}

TEST_P(Optimizers, Sgd) {
  expect_follows(device(), sgd, [](double& w, double g, double& velocity, double& /*unused*/, int /*step*/) {
    velocity = 0.9 * velocity + g + 0.125 * w;
    w -= 0.1 * velocity;
  });
}

TEST_P(Optimizers, ANonFiniteGradientWithholdsTheUpdate) {
  for (const double fault : {std::nan(""), HUGE_VAL}) {
    Update update = fresh_update(device());
    update.rates = from_doubles({0.2, 0.9, 1, 1}, {4}, GetParam());
    Doubles gradients(kCount, 3e38);
    flag_non_finite(from_doubles(gradients, {kCount}, GetParam()), update.withhold);
    EXPECT_EQ(to_doubles(update.withhold), Doubles{0});

    gradients.back() = fault;
    update.gradients = from_doubles(gradients, {kCount}, GetParam());
    const Doubles before = to_doubles(update.weights);
    flag_non_finite(update.gradients, update.withhold);
    adamw(update);
    EXPECT_EQ(to_doubles(update.weights), before);
    EXPECT_THAT(to_doubles(update.first_moments), testing::Each(0));
  }
}

}  // namespace
}  // namespace kerf::kernels
