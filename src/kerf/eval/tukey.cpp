#include "kerf/eval/tukey.h"

#include <algorithm>
#include <cmath>
#include <numbers>
#include <numeric>

namespace kerf {
namespace {

constexpr double kConfidence = 0.95;

/// The trapezoid rule, which converges geometrically on a smooth function that dies away at both ends.
template <class Function>
double integrate(double low, double high, int steps, Function function) {
  const double step = (high - low) / steps;
  double sum = 0;
  for (int index = 1; index < steps; ++index) sum += function(low + index * step);
  return sum * step;
}

double normal_cdf(double z) { return std::erfc(-z / std::numbers::sqrt2) / 2; }
double normal_density(double z) { return std::exp(-z * z / 2) * std::numbers::inv_sqrtpi / std::numbers::sqrt2; }

/// The chance that the range of `groups` standard normal values is below `width`; z is the largest of them.
double range_cdf(double width, int groups) {
  return groups * integrate(-8, 9, 100, [&](double z) {
           return normal_density(z) * std::pow(normal_cdf(z) - normal_cdf(z - width), groups - 1);
         });
}

double critical_q(int groups, int freedom) {
  double low = 0;
  double high = 1000;
  while (high - low > 1e-6) {
    const double middle = (low + high) / 2;
    (studentized_range_cdf(middle, groups, freedom) < kConfidence ? low : high) = middle;
  }
  return low;
}

/// Hochberg's widths: w[i] + w[j] comes as near as it can to the standard error of each pair's difference.
std::vector<double> simultaneous_widths(const std::vector<std::vector<double>>& groups, double variance) {
  const int count = static_cast<int>(groups.size());
  std::vector<double> sums(count);
  for (int first = 0; first < count; ++first) {
    for (int second = 0; second < count; ++second) {
      if (first != second) sums[first] += std::sqrt(variance / groups[first].size() + variance / groups[second].size());
    }
  }
  const double over_pairs = std::accumulate(sums.begin(), sums.end(), 0.0) / 2;
  for (double& sum : sums) sum = count == 2 ? sum / 2 : ((count - 1) * sum - over_pairs) / ((count - 1) * (count - 2));
  return sums;
}

}  // namespace

double studentized_range_cdf(double q, int groups, int freedom) {
  // Over t = ln u, where u is the estimated deviation: distributed as the root of chi-square over its degrees.
  const double half = freedom / 2.0;
  const double log_scale = std::numbers::ln2 + half * std::log(half) - std::lgamma(half);
  const double reach = 6 / std::sqrt(freedom);
  return integrate(-reach - 24.0 / freedom, reach, 200, [&](double t) {
    const double u = std::exp(t);
    const double density = std::exp(log_scale + freedom * t - half * u * u);
    return density < 1e-12 ? 0 : density * range_cdf(q * u, groups);
  });
}

std::optional<TukeyTest> tukey_test(const std::vector<std::vector<double>>& groups, int blocks) {
  const int count = static_cast<int>(groups.size());
  const auto varies = [](const std::vector<double>& group) {
    return std::ranges::min(group) < std::ranges::max(group);
  };
  if (count < 2 || std::ranges::any_of(groups, &std::vector<double>::empty)) return std::nullopt;
  if (std::ranges::none_of(groups, varies)) return std::nullopt;

  TukeyTest test;
  for (const std::vector<double>& group : groups) {
    test.means.push_back(std::accumulate(group.begin(), group.end(), 0.0) / group.size());
    for (const double value : group) test.variance += std::pow(value - test.means.back(), 2);
    test.freedom += static_cast<int>(group.size()) - 1;
  }
  test.freedom -= blocks - 1;
  if (test.freedom < 1) return std::nullopt;
  test.variance /= test.freedom;
  test.critical_q = critical_q(count, test.freedom);
  for (const double width : simultaneous_widths(groups, test.variance)) {
    test.half_widths.push_back(test.critical_q * width / std::numbers::sqrt2);
  }

  for (int first = 0; first < count; ++first) {
    for (int second = first + 1; second < count; ++second) {
      const double error = std::sqrt(test.variance / 2 * (1.0 / groups[first].size() + 1.0 / groups[second].size()));
      const double difference = test.means[second] - test.means[first];
      const double p = 1 - studentized_range_cdf(std::abs(difference) / error, count, test.freedom);
      test.pairs.push_back({.first = first,
                            .second = second,
                            .difference = difference,
                            .margin = test.critical_q * error,
                            .p = std::max(p, 0.0)});
    }
  }
  return test;
}

std::vector<Score> block_centred_means(const std::vector<std::vector<Score>>& scores) {
  std::vector<Mean> centred(scores.size());
  for (size_t image = 0; image < scores.front().size(); ++image) {
    Mean block;
    for (const std::vector<Score>& run : scores) block.add(run[image]);
    for (size_t run = 0; run < scores.size(); ++run) {
      if (const Score score = scores[run][image]) centred[run].add(*score - *block.value());
    }
  }
  std::vector<Score> means(scores.size());
  std::ranges::transform(centred, means.begin(), &Mean::value);
  return means;
}

}  // namespace kerf
