// The convolutions besides the dense one. Each bias is f32.
#pragma once

#include "kerf/autograd/ops.h"

namespace kerf {

/// `weights` are f32 [taps, taps, channels], with 3 or 5 taps. `bias` is optional.
Var depthwise_conv2d(const Var& x, const Var& weights, const Var& bias, const ConvOptions& options);

/// Grows each pixel into a square of as many pixels as the filter has taps: the stride equals the filter's size.
/// `weights` are [x's channels, taps, taps, the result's channels], of x's type and with an f32 gradient.
Var transposed_conv2d(const Var& x, const Var& weights, const Var& bias);

/// The padded 3x3 convolution of `small`, doubled by repeating its pixels and joined with the optional `skip`: see
/// kernels/conv/doubled.h. `weights` are f32, whatever the maps are.
Var doubled_conv2d(const Var& small, const Var& skip, const Var& weights);

}  // namespace kerf
