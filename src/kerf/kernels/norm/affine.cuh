// BatchNorm's constants, for its own kernels and for the convolutions that apply it in passing.
#pragma once

#include <cmath>

#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/norm/batch_norm.h"

namespace kerf::kernels {

/// Those of one pack of channels.
struct PackAffine {
  Pack mean;
  Pack scale;
  Pack beta;

  KERF_HOST_DEVICE Pack centre(const Pack& x) const { return x - mean; }

  /// An explicit fma, so that all kernels agree to the bit on where a ReLU is open.
  KERF_HOST_DEVICE Pack apply(const Pack& centred) const {
    return map([](float x, float a, float b) { return fmaf(x, a, b); }, centred, scale, beta);
  }
};

/// The rows of BatchNormSaved::coefficients, and beta.
struct Affine {
  float* mean = nullptr;
  float* inverse_deviation = nullptr;
  float* scale = nullptr;
  const float* beta = nullptr;

  Affine() = default;
  explicit Affine(const BatchNormSaved& saved)
      : mean(saved.coefficients.data<float>()),
        inverse_deviation(mean + saved.beta.numel()),
        scale(inverse_deviation + saved.beta.numel()),
        beta(saved.beta.data<float>()) {}

  KERF_HOST_DEVICE PackAffine at(int channel) const {
    return {load(mean + channel), load(scale + channel), load(beta + channel)};
  }
};

/// Where a ReLU is open, as a bit for each lane. The backward pass then reads a byte in place of a pack.
KERF_HOST_DEVICE uint8_t positive_lanes(const Pack& values) {
  unsigned bits = 0;
#pragma unroll
  for (int lane = 0; lane < kPack; ++lane) bits |= static_cast<unsigned>(values[lane] > 0) << lane;
  return bits;
}

KERF_HOST_DEVICE Pack only_lanes(unsigned bits, const Pack& values) {
  Pack kept;
  KERF_EACH_LANE
  for (int lane = 0; lane < kPack; ++lane) {
    const float value = values[lane];
    kept[lane] = ((bits >> lane) & 1) != 0 ? value : 0.f;
  }
  return kept;
}

}  // namespace kerf::kernels
