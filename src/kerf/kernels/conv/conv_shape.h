#pragma once

#include <compare>

#include "kerf/tensor/shape.h"

namespace kerf::kernels {

/// One spatial axis of a convolution. Output i's tap t reads input i * stride - pad + t * dilation.
struct ConvAxis {
  int size = 0;
  int taps = 1;
  int stride = 1;
  int pad = 0;
  int dilation = 1;
  int extra_pad = 0;  ///< after the last pixel, on top of `pad`

  KERF_HOST_DEVICE int outputs() const { return (size + 2 * pad + extra_pad - dilation * (taps - 1) - 1) / stride + 1; }
  auto operator<=>(const ConvAxis&) const = default;
};

struct ConvShape {
  int batch = 0;
  int channels = 0;
  int filters = 0;
  ConvAxis y;
  ConvAxis x;
  /// If not 0, the channels from this one on are padding, and zero in both the input and the weights.
  int filled_channels = 0;

  KERF_HOST_DEVICE Nhwc input() const { return {batch, y.size, x.size, channels}; }
  KERF_HOST_DEVICE Nhwc output() const { return {batch, y.outputs(), x.outputs(), filters}; }
  KERF_HOST_DEVICE Nhwc weights() const { return {filters, y.taps, x.taps, channels}; }
  auto operator<=>(const ConvShape&) const = default;
};

}  // namespace kerf::kernels
