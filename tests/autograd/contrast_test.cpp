#include <cmath>
#include <numeric>

#include "kerf/autograd/contrast_ops.h"

#include "autograd/gradient_check.h"

namespace kerf {
namespace {

constexpr int kEmbedding = 24;

double cosine_of_rows(const Doubles& a, int64_t row, const Doubles& b, int64_t other) {
  const auto dot = [](const double* x, const double* y) { return std::inner_product(x, x + kEmbedding, y, 0.0); };
  const double* x = &a[row * kEmbedding];
  const double* y = &b[other * kEmbedding];
  return dot(x, y) / std::sqrt(dot(x, x) * dot(y, y));
}

Tensor pairings_on(Device device, const std::vector<ContrastPairing>& pairings) {
  Tensor tensor = Tensor::empty({std::ssize(pairings), sizeof(ContrastPairing)}, DType::u8, device);
  tensor.upload(std::as_bytes(std::span(pairings)));
  return tensor;
}

KERF_TEST_ON_ALL_TARGETS(ContrastiveLoss);

TEST_P(ContrastiveLoss, OfViewsAgainstEachOther) {
  constexpr int kViews = 6;
  std::vector<ContrastPairing> pairings(kViews);
  for (int i = 0; i < kViews; ++i) pairings[i] = {(i + 3) % kViews, i, 1};
  expect_matches_definition(
      {random_tensor({kViews, 1, 1, kEmbedding}, GetParam(), 1)},
      [&](const Vars& in) {
        const Var z = normalize_rows(in[0]);
        return contrastive_loss(z, z, {pairings_on(device(), pairings), 0.1f, 2});
      },
      [&](const Inputs& in) {
        double sum = 0;
        for (int i = 0; i < kViews; ++i) {
          double partition = 0;
          for (int j = 0; j < kViews; ++j) partition += j == i ? 0 : std::exp(cosine_of_rows(in[0], i, in[0], j) / 0.1);
          sum += std::log(partition) - cosine_of_rows(in[0], i, in[0], (i + 3) % kViews) / 0.1;
        }
        return Doubles{sum / 3};
      },
      tolerance());
}

TEST_P(ContrastiveLoss, OfQueriesAgainstAQueueAtTheLeastTemperature) {
  constexpr int kCandidates = 301;
  const std::vector<ContrastPairing> pairings{{2, 0, 3}, {0, 0, 3}, {1, 0, 3}};
  const Tensor candidates = random_tensor({kCandidates, 1, 1, kEmbedding}, GetParam(), 2);
  const Doubles keys = to_doubles(candidates);
  expect_matches_definition(
      {random_tensor({3, 1, 1, kEmbedding}, GetParam(), 1)},
      [&](const Vars& in) {
        return contrastive_loss(normalize_rows(in[0]), normalize_rows(candidates),
                                {pairings_on(device(), pairings), kLeastTemperature});
      },
      [&](const Inputs& in) {
        double sum = 0;
        for (int i = 0; i < 3; ++i) {
          const auto term = [&](int j) { return std::exp(cosine_of_rows(in[0], i, keys, j) / kLeastTemperature); };
          double partition = term(pairings[i].positive);
          for (int j = 3; j < kCandidates; ++j) partition += term(j);
          sum -= std::log(term(pairings[i].positive) / partition);
        }
        return Doubles{sum / 3};
      },
      tolerance());
}

}  // namespace
}  // namespace kerf
