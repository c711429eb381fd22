#include <cmath>

#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/norm/fold.h"

namespace kerf::kernels {
namespace {

struct Scales {
  const float* gamma;
  const float* variance;
  float epsilon;

  Scales(const FoldedNorm& norm)
      : gamma(norm.gamma.data<float>()), variance(norm.variance.data<float>()), epsilon(norm.epsilon) {}

  KERF_HOST_DEVICE float operator[](int64_t channel) const {
    return gamma[channel] / sqrtf(variance[channel] + epsilon);
  }
};

struct FoldBias {
  const float* bias;  // optional
  const float* mean;
  const float* beta;
  Scales scales;
  float* folded;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int channel) const {
    folded[channel] = ((bias != nullptr ? bias[channel] : 0) - mean[channel]) * scales[channel] + beta[channel];
  }
};

template <class T>
struct FoldFilters {
  const float* weights;
  int packs;  // of a filter
  Scales scales;
  T* folded;

  KERF_HOST_DEVICE void operator()(int64_t filter, int pack) const {
    const int64_t at = (filter * packs + pack) * kPack;
    store(folded + at, scales[filter] * load(weights + at));
  }
};

struct FoldDepthwise {
  const float* weights;
  int channels;
  Scales scales;
  float* folded;

  KERF_HOST_DEVICE void operator()(int64_t tap, int channel) const {
    folded[tap * channels + channel] = scales[channel] * weights[tap * channels + channel];
  }
};

}  // namespace

Tensor folded_bias(const FoldedNorm& norm, const Tensor& bias) {
  Tensor folded = Tensor::empty_like(norm.beta);
  for_each(folded.device(), {.columns = static_cast<int>(folded.numel())},
           FoldBias{bias.data<float>(), norm.mean.data<float>(), norm.beta.data<float>(), norm, folded.data<float>()});
  return folded;
}

Tensor folded_filters(const FoldedNorm& norm, const Tensor& weights, DType dtype) {
  Tensor folded = Tensor::empty(weights.shape(), dtype, weights.device());
  const int64_t filters = weights.shape()[0];
  const Grid grid = Grid::of_packs(weights.view({filters, weights.numel() / filters}));
  dispatch_float(dtype, [&]<class T>() {
    for_each(weights.device(), grid, FoldFilters<T>{weights.data<float>(), grid.columns, norm, folded.data<T>()});
  });
  return folded;
}

Tensor folded_depthwise_filters(const FoldedNorm& norm, const Tensor& weights) {
  Tensor folded = Tensor::empty_like(weights);
  const auto channels = static_cast<int>(weights.shape()[-1]);
  for_each(weights.device(), {weights.numel() / channels, channels},
           FoldDepthwise{weights.data<float>(), channels, norm, folded.data<float>()});
  return folded;
}

}  // namespace kerf::kernels
