#include <cmath>

#include <gmock/gmock.h>

#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/base/random.h"
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/tensor/labels.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

constexpr int kClasses = 11;
constexpr Nhwc kLogits{2, 5, 7, 16};

double focal(double term, double gamma) { return term * std::pow(1 - std::exp(-term), gamma); }

double defined_loss(const Doubles& logits, const Doubles& labels, const Doubles& weights, const LossOptions& options) {
  double terms = 0;
  double divisor = 0;
  Doubles overlap(kClasses);
  Doubles predicted(kClasses);
  Doubles labelled(kClasses);
  for (int pixel = 0; pixel < kLogits.pixels(); ++pixel) {
    const double* z = &logits[pixel * kLogits.c];
    double partition = 0;
    for (int c = 0; c < kClasses; ++c) partition += std::exp(z[c]);
    for (int c = 0; c < kClasses; ++c) {
      const double label = options.multilabel ? labels[pixel * kClasses + c] : labels[pixel];
      if (label == kVoid) continue;
      const bool y = label == (options.multilabel ? 1 : c);
      const double p = options.multilabel ? 1 / (1 + std::exp(-z[c])) : std::exp(z[c]) / partition;
      if (y) terms += weights[c] * focal(-std::log(p), options.focal_gamma);
      if (!y && options.multilabel) terms += focal(-std::log(1 - p), options.focal_gamma);
      divisor += options.multilabel ? 1 : y * weights[c];
      overlap[c] += p * y;
      predicted[c] += p;
      labelled[c] += y;
    }
  }
  double dice = 0;
  for (int c = 0; c < kClasses; ++c) {
    if (labelled[c] > 0) dice += (1 - 2 * overlap[c] / (predicted[c] + labelled[c])) / kClasses;
  }
  return options.cross_entropy * terms / divisor + options.dice * dice;
}

// Some pixels are void, and the last class never occurs.
Tensor random_labels(bool multilabel, Device device) {
  Random random(7);
  const int planes = multilabel ? kClasses : 1;
  std::vector<uint8_t> labels(kLogits.pixels() * planes);
  for (size_t i = 0; i < labels.size(); ++i) {
    labels[i] = multilabel ? i % kClasses != kClasses - 1 && random.chance(0.3f) : random.below(kClasses - 1);
    if (random.chance(0.2f)) labels[i] = kVoid;
  }
  return Tensor::from(labels, Shape(kLogits).with(-1, planes), device);
}

double loss_value(const Tensor& logits, const Tensor& labels, const LossOptions& options) {
  return to_doubles(segmentation_loss(logits, labels, options).value()).front();
}

KERF_TEST_ON_ALL_TARGETS(Loss);

TEST_P(Loss, MatchesItsDefinition) {
  const Tensor weights = random_integers({kClasses}, {device(), DType::f32}, 3, 1, 9);
  const std::vector<LossOptions> mixes{{},
                                       {.class_weights = weights},
                                       {.cross_entropy = 0, .dice = 1},
                                       {.cross_entropy = 0.5f, .dice = 2, .focal_gamma = 2, .class_weights = weights}};
  for (const bool multilabel : {false, true}) {
    const Tensor labels = random_labels(multilabel, device());
    const Doubles exact_labels = to_doubles(labels);
    for (LossOptions options : mixes) {
      SCOPED_TRACE(testing::Message() << "multilabel " << multilabel << ", dice " << options.dice);
      options.classes = kClasses;
      options.multilabel = multilabel;
      const Doubles exact_weights = options.class_weights ? to_doubles(weights) : Doubles(kClasses, 1);
      expect_matches_definition(
          {random_tensor(kLogits, GetParam(), 1, 0, 2)},
          [&](const std::vector<Var>& in) { return segmentation_loss(in[0], labels, options); },
          [&](const std::vector<Doubles>& in) {
            return Doubles{defined_loss(in[0], exact_labels, exact_weights, options)};
          },
          tolerance());
    }
  }
}

// The resize has its own test against its definition.
TEST_P(Loss, ResizesAsItReadsLikeAResizeBeforehand) {
  const auto value_and_gradient = [&](Size coarse, const std::function<Var(const Var&)>& loss_of) {
    const Var logits = Var::with_gradient(random_tensor({2, coarse.height, coarse.width, 16}, GetParam(), 1, 0, 2));
    Tape tape;
    const Var loss = loss_of(logits);
    tape.backward(loss);
    return std::pair{to_doubles(loss.value()), to_doubles(logits.gradient()->tensor())};
  };
  for (const bool multilabel : {false, true}) {
    const Tensor labels = random_labels(multilabel, device());
    const LossOptions options{.classes = kClasses, .multilabel = multilabel, .dice = 2, .focal_gamma = 1};
    for (const Interpolation way : {Interpolation::nearest, Interpolation::bilinear, Interpolation::bilinear_corners}) {
      for (const Size coarse : {Size{2, 3}, Size{1, 1}, Size{5, 2}, Size{6, 16}}) {
        const auto fused = value_and_gradient(
            coarse, [&](const Var& x) { return segmentation_loss({x, kLogits.size(), way}, labels, options); });
        const auto apart = value_and_gradient(
            coarse, [&](const Var& x) { return segmentation_loss(resize(x, kLogits.size(), way), labels, options); });
        EXPECT_LT(relative_error(fused.first, apart.first), tolerance());
        EXPECT_LT(relative_error(fused.second, apart.second), tolerance());
      }
    }
  }
}

TEST(Exponential, IsWithinTwoUnitsInTheLastPlace) {
  for (int thousandths = -87000; thousandths <= 88000; thousandths += 7) {
    const float x = static_cast<float>(thousandths) / 1000;
    ASSERT_NEAR(kernels::exponential(x) / std::exp(double{x}), 1, 0x1p-23) << x;
  }
  EXPECT_EQ(kernels::exponential(-INFINITY), 0);
  EXPECT_TRUE(std::isnan(kernels::exponential(NAN)));
}

TEST(LogOfOnePlus, IsWithinTwoUnitsInTheLastPlace) {
  for (int thousandths = 0; thousandths <= 80000; ++thousandths) {
    const float x = std::exp(static_cast<float>(-thousandths) / 1000);
    ASSERT_NEAR(kernels::log_of_one_plus(x) / std::log1p(double{x}), 1, 0x1p-22) << x;
  }
  EXPECT_EQ(kernels::log_of_one_plus(0), 0);
}

TEST_P(Loss, DiceCountsAnAbsentClassInTheMeanOnly) {
  const Tensor labels = Tensor::from<uint8_t>({1, 0, 1, 0, 0, 0, 0, 0}, {1, 2, 2, 2}, device());
  EXPECT_NEAR(loss_value(Tensor::zeros({1, 2, 2, 8}, dtype(), device()), labels,
                         {.classes = 2, .multilabel = true, .cross_entropy = 0, .dice = 1}),
              0.25, 1e-7);
}

TEST_P(Loss, DiceOfALargeFullMaskKeepsItsPrecision) {
  const Tensor labels = Tensor::empty({1, 512, 512, 1}, DType::u8, device());
  labels.fill_bytes(1);
  EXPECT_NEAR(loss_value(Tensor::zeros({1, 512, 512, 8}, dtype(), device()), labels,
                         {.classes = 1, .multilabel = true, .cross_entropy = 0, .dice = 1}),
              1.0 / 3, 1e-6);
}

TEST_P(Loss, IsZeroWhereAllIsVoid) {
  for (const bool multilabel : {false, true}) {
    const Tensor labels = random_labels(multilabel, device());
    labels.fill_bytes(kVoid);
    const Var logits = Var::with_gradient(random_tensor(kLogits, GetParam(), 1));
    Tape tape;
    const Var loss = segmentation_loss(logits, labels, {.classes = kClasses, .multilabel = multilabel, .dice = 1});
    tape.backward(loss);
    EXPECT_EQ(to_doubles(loss.value()), Doubles{0});
    EXPECT_THAT(to_doubles(logits.gradient()->tensor()), testing::Each(0));
  }
}

TEST_P(Loss, SurvivesHugeLogits) {
  const Tensor logits = from_doubles({512, -512, 0, 0, 0, 0, 0, 0}, {1, 1, 1, 8}, GetParam());
  EXPECT_EQ(loss_value(logits, Tensor::from<uint8_t>({1}, {1, 1, 1, 1}, device()), {.classes = 2}), 1024);
  EXPECT_EQ(
      loss_value(logits, Tensor::from<uint8_t>({0, 1}, {1, 1, 1, 2}, device()), {.classes = 2, .multilabel = true}),
      512);
}

}  // namespace
}  // namespace kerf
