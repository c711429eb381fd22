// ReLU, SiLU and their derivatives, for the kernels that apply them in passing.
#pragma once

#include <cmath>

#include "kerf/kernels/elementwise/activation.h"
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/kernels/launch/pack.h"

namespace kerf::kernels {

constexpr bool applies_in_passing(Activation activation) { return activation <= Activation::silu; }

KERF_HOST_DEVICE float sigmoid(float x) {
#ifdef __CUDA_ARCH__
  return __fdividef(1, 1 + __expf(-x));
#else
  return 1 / (1 + exponential(-x));
#endif
}

KERF_HOST_DEVICE float silu_slope(float x) {
  const float gate = sigmoid(x);
  return gate * (1 + x * (1 - gate));
}

KERF_HOST_DEVICE Pack activate(Activation activation, const Pack& x) {
  switch (activation) {
    case Activation::relu:
      return map([](float value) { return value < 0 ? 0.f : value; }, x);  // lets NaN through
    case Activation::silu:
      return map([](float value) { return value * sigmoid(value); }, x);
    default:
      return x;
  }
}

/// The gradient of the activation's input `x`, from that of its output.
KERF_HOST_DEVICE Pack activate_backward(Activation activation, const Pack& x, const Pack& dy) {
  switch (activation) {
    case Activation::relu:
      return map([](float value, float gradient) { return value > 0 ? gradient : 0.f; }, x, dy);
    case Activation::silu:
      return dy * map([](float value) { return silu_slope(value); }, x);
    default:
      return dy;
  }
}

}  // namespace kerf::kernels
