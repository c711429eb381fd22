#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// A square window of at most 15 x 15 pixels. The padding never wins.
struct PoolWindow {
  int size = 2;
  int stride = 2;
  int pad = 0;
  /// PyTorch's ceil_mode: a last window may overhang the padding, as long as it starts before the map's end.
  bool rounds_up = false;

  int outputs(int inputs) const {
    const int whole = (inputs + 2 * pad - size) / stride + 1;
    const bool leaves_rest = (inputs + 2 * pad - size) % stride != 0 && whole * stride < inputs + pad;
    return rounds_up && leaves_rest ? whole + 1 : whole;
  }
};

namespace kernels {

/// `winners`, u8 like y and optional, gets the tap that each maximum came from: the first, if several tie.
void max_pool(const Tensor& x, PoolWindow window, const Tensor& y, const Tensor& winners);
void max_pool_backward(const Tensor& dy, const Tensor& winners, PoolWindow window, const GradSink& dx);

}  // namespace kernels
}  // namespace kerf
