// The activation functions and their derivatives, for the kernels that apply them in passing.
#pragma once

#include "kerf/kernels/elementwise/activation.h"
#include "kerf/kernels/launch/pack.h"

namespace kerf::kernels {

KERF_HOST_DEVICE Pack activate(Activation activation, const Pack& x) {
  switch (activation) {
    case Activation::relu:
      return map([](float value) { return value < 0 ? 0.f : value; }, x);  // lets NaN through
    default:
      return x;
  }
}

/// The gradient of the activation's input `x`, from that of its output.
KERF_HOST_DEVICE Pack activate_backward(Activation activation, const Pack& x, const Pack& dy) {
  switch (activation) {
    case Activation::relu:
      return map([](float value, float gradient) { return value > 0 ? gradient : 0.f; }, x, dy);
    default:
      return dy;
  }
}

}  // namespace kerf::kernels
