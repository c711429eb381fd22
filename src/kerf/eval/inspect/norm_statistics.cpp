#include "kerf/eval/inspect/norm_statistics.h"

#include <cmath>

#include "kerf/base/median.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

std::vector<double> first_channels(const Tensor& padded, int channels) {
  const std::vector<float> values = padded.to_vector<float>();
  return {values.begin(), values.begin() + channels};
}

}  // namespace

std::vector<Misfit> NormStatistics::misfits(const ChannelStatistics& other) const {
  std::vector<Misfit> all(stored.mean.size());
  for (size_t c = 0; c < all.size(); ++c) {
    const double deviation = std::sqrt(stored.variance[c] + epsilon);
    all[c] = {.shift = (other.mean[c] - stored.mean[c]) / deviation,
              .doublings = std::log2(std::sqrt(other.variance[c] + epsilon) / deviation)};
  }
  return all;
}

std::vector<NormStatistics> norm_statistics(const TracedPass& pass) {
  std::vector<NormStatistics> all;
  for (const TracedStep& step : pass.steps) {
    const auto* norm = std::any_cast<kernels::BatchNormArgs>(&step.operation.attributes);
    if (norm == nullptr) continue;
    all.push_back({.name = step.layer,
                   .epsilon = norm->epsilon,
                   .stored = {.mean = first_channels(norm->running_mean, step.channels),
                              .variance = first_channels(norm->running_variance, step.channels)}});
    if (norm->x.nhwc().pixels() > 1) all.back().image = statistics_of(as_one_image(norm->x, step.channels));
  }
  return all;
}

Misfit typical(const std::vector<Misfit>& misfits) {
  std::vector<double> shifts;
  std::vector<double> doublings;
  for (const Misfit& misfit : misfits) {
    shifts.push_back(std::abs(misfit.shift));
    doublings.push_back(std::abs(misfit.doublings));
  }
  return {median(shifts), median(doublings)};
}

}  // namespace kerf
