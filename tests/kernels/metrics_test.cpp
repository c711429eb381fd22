#include "kerf/kernels/metrics/metrics.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/random.h"

#include "support/support.h"

namespace kerf {
namespace {

KERF_TEST_ON_ALL_TARGETS(Metrics);

/// One channel of logits, resized to `size` as PyTorch does it, in f64.
double resized_logit(const Doubles& logits, Nhwc from, Size size, int64_t pixel, int channel) {
  const int image = pixel / size.area();
  const double y = std::clamp((pixel / size.width % size.height + 0.5) * from.h / size.height - 0.5, 0.0, from.h - 1.0);
  const double x = std::clamp((pixel % size.width + 0.5) * from.w / size.width - 0.5, 0.0, from.w - 1.0);
  double sum = 0;
  for (int row = std::floor(y); row <= std::ceil(y); ++row) {
    for (int column = std::floor(x); column <= std::ceil(x); ++column) {
      sum += (1 - std::abs(y - row)) * (1 - std::abs(x - column)) * logits[from.offset(image, row, column) + channel];
    }
  }
  return sum;
}

struct Expected {
  Doubles labels, confidence, entropy, candidates, margins, probabilities;

  Expected(const Tensor& logits, Size size, Labelling labelling) {
    const Doubles values = to_doubles(logits);
    for (int64_t pixel = 0; pixel < logits.nhwc().n * size.area(); ++pixel) {
      Doubles own;
      for (int c = 0; c < labelling.classes; ++c) own.push_back(resized_logit(values, logits.nhwc(), size, pixel, c));
      if (!labelling.multilabel) add_choice(own, 0);
      for (int c = 0; labelling.multilabel && c < labelling.classes; ++c) add_choice({0, own[c]}, 1);
    }
  }

  void add_choice(const Doubles& logits, int first_class) {
    double total = 0;
    for (const double logit : logits) total += std::exp(logit);
    const auto best = std::ranges::max_element(logits);
    const auto candidate = std::max_element(logits.begin() + 1, logits.end());
    labels.push_back(best - logits.begin());
    confidence.push_back(std::exp(*best) / total);
    candidates.push_back(candidate - logits.begin());
    margins.push_back(*candidate - logits[0]);
    entropy.push_back(0);
    for (int answer = 0; answer < std::ssize(logits); ++answer) {
      const double probability = std::exp(logits[answer]) / total;
      entropy.back() -= probability * std::log(probability);
      if (answer >= first_class) probabilities.push_back(probability);
    }
  }
};

Readout read_all(const Tensor& logits, Size size, Labelling labelling) {
  const Shape shape{logits.shape()[0], size.height, size.width, labelling.planes()};
  const Target floats{logits.device(), DType::f32};
  Readout readout{.labels = Tensor::empty(shape, DType::u8, logits.device()),
                  .confidence = poisoned(shape, floats),
                  .entropy = poisoned(shape, floats),
                  .candidates = Tensor::empty(shape, DType::u8, logits.device()),
                  .margins = poisoned(shape, floats),
                  .probabilities = poisoned(shape.with(3, labelling.classes), floats)};
  kernels::read_logits(readout, logits, labelling);
  return readout;
}

TEST_P(Metrics, ReadsLogitsAtAnySize) {
  for (const Labelling labelling :
       {Labelling{2}, Labelling{11}, Labelling{21}, Labelling{1, true}, Labelling{4, true}}) {
    for (const Size size : {Size{5, 7}, Size{13, 19}, Size{3, 4}}) {
      const Tensor logits = random_tensor({2, 5, 7, round_up(labelling.classes, 8)}, GetParam(), 1, 0, 3);
      const Expected expected(logits, size, labelling);
      const Readout readout = read_all(logits, size, labelling);
      EXPECT_EQ(to_doubles(readout.labels), expected.labels);
      EXPECT_EQ(to_doubles(readout.candidates), expected.candidates);
      EXPECT_TRUE(is_close(readout.margins, expected.margins, 1e-5));
      EXPECT_TRUE(is_close(readout.confidence, expected.confidence, 1e-5));
      EXPECT_TRUE(is_close(readout.entropy, expected.entropy, 1e-5));
      EXPECT_TRUE(is_close(readout.probabilities, expected.probabilities, 1e-5));

      const Readout labels_alone{.labels = Tensor::empty_like(readout.labels)};
      kernels::read_logits(labels_alone, logits, labelling);
      EXPECT_EQ(to_doubles(labels_alone.labels), expected.labels);
    }
  }
}

TEST_P(Metrics, EntropyKeepsItsDigitsNearCertaintyAndSurvivesHugeLogits) {
  const Tensor logits = from_doubles({0, 30, 0, 4096, -4096, 4096, 7, 7, 7}, {1, 1, 3, 3}, GetParam());
  const Readout readout = read_all(logits, {1, 3}, {3});
  const Doubles entropy = to_doubles(readout.entropy);
  EXPECT_NEAR(entropy[0] / (62 * std::exp(-30)), 1, 1e-5);
  EXPECT_NEAR(entropy[1], std::log(2), 1e-6);
  EXPECT_NEAR(entropy[2], std::log(3), 1e-6);
  EXPECT_EQ(to_doubles(readout.labels), (Doubles{1, 0, 0}));
}

Tensor random_labels(const Shape& shape, int values, uint64_t seed, Device device) {
  Random random(seed);
  std::vector<uint8_t> labels(shape.numel());
  for (uint8_t& label : labels) label = random.chance(0.1) ? kVoid : random.below(values);
  return Tensor::from(labels, shape, device);
}

Doubles count_by_hand(const Doubles& predicted, const Tensor& truth, Labelling labelling) {
  const Nhwc shape = truth.nhwc();
  const Doubles labels = to_doubles(truth);
  const int values = labelling.values();
  Doubles counts(labelling.confusion_shape(shape.n).numel());
  for (size_t at = 0; at < labels.size(); ++at) {
    if (labels[at] == kVoid) continue;
    const size_t table = at / (shape.size().area() * shape.c) * shape.c + at % shape.c;
    counts[(table * values + labels[at]) * (values + 1) + (predicted[at] == kVoid ? values : predicted[at])] += 1;
  }
  return counts;
}

TEST_P(Metrics, CountsEachImageFromLogitsOrLabels) {
  // The first takes more than one block an image, and the last has too many cells for shared memory.
  for (const auto& [labelling, size] :
       {std::pair(Labelling{5}, Size{91, 97}), {Labelling{3, true}, Size{9, 7}}, {Labelling{70}, Size{17, 19}}}) {
    const Tensor logits = random_tensor({2, 9, 7, round_up(labelling.classes, 8)}, GetParam(), 2);
    const Shape shape{2, size.height, size.width, labelling.planes()};
    const Tensor truth = random_labels(shape, labelling.values(), 3, device());
    const Tensor counts = Tensor::zeros(labelling.confusion_shape(2), DType::i64, device());
    kernels::add_confusion(counts, logits, truth, labelling);
    EXPECT_EQ(to_doubles(counts), count_by_hand(Expected(logits, size, labelling).labels, truth, labelling));

    const Tensor labels = random_labels(shape, labelling.values(), 4, device());
    counts.fill_bytes(0);
    kernels::add_confusion(counts, labels, truth, labelling);
    EXPECT_EQ(to_doubles(counts), count_by_hand(to_doubles(labels), truth, labelling));
  }
}

TEST_P(Metrics, CountsGoBeyond32Bits) {
  constexpr int64_t kBefore = (int64_t{1} << 32) - 1;
  const Tensor counts = Tensor::from(std::vector<int64_t>(6, kBefore), {1, 1, 2, 3}, device());
  const Tensor zeros = Tensor::zeros({1, 2, 3, 1}, DType::u8, device());
  kernels::add_confusion(counts, zeros, zeros, {2});
  EXPECT_EQ(counts.to_vector<int64_t>()[0], kBefore + 6);
}

TEST_P(Metrics, AnAverageOfFlippedViewsReadsAsItsProbabilities) {
  for (const Labelling labelling : {Labelling{5}, Labelling{5, true}}) {
    const Size size{7, 10};
    const Tensor sum = Tensor::zeros({2, size.height, size.width, 8}, DType::f32, device());
    Doubles mean(2 * size.area() * labelling.classes);
    for (const Flip flip : {Flip::none, Flip::horizontal, Flip::vertical}) {
      const Tensor logits = random_tensor({2, 4, 5, 8}, GetParam(), 5 + static_cast<int>(flip), 0, 2);
      kernels::add_probabilities(sum, kernels::flipped(logits, flip), labelling, 1 / 3.f, flip);
      const Expected view(logits, size, labelling);
      for (size_t at = 0; at < mean.size(); ++at) mean[at] += view.probabilities[at] / 3;
    }
    kernels::probabilities_to_logits(sum, labelling);
    EXPECT_TRUE(is_close(read_all(sum, size, labelling).probabilities, mean, 1e-5));
  }
}

TEST_P(Metrics, FlipsWholePixels) {
  const Tensor image = from_doubles({1, 2, 3, 4, 5, 6, 7, 8}, {1, 2, 2, 2}, GetParam());
  EXPECT_EQ(to_doubles(kernels::flipped(image, Flip::horizontal)), (Doubles{3, 4, 1, 2, 7, 8, 5, 6}));
  EXPECT_EQ(to_doubles(kernels::flipped(image, Flip::vertical)), (Doubles{5, 6, 7, 8, 1, 2, 3, 4}));
}

}  // namespace
}  // namespace kerf
