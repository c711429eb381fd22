#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// A square window of at most 15 x 15 pixels. The padding never wins.
struct PoolWindow {
  int size = 2;
  int stride = 2;
  int pad = 0;

  int outputs(int inputs) const { return (inputs + 2 * pad - size) / stride + 1; }
};

namespace kernels {

/// `winners`, u8 like y and optional, gets the tap that each maximum came from: the first, if several tie.
void max_pool(const Tensor& x, PoolWindow window, const Tensor& y, const Tensor& winners);
void max_pool_backward(const Tensor& dy, const Tensor& winners, PoolWindow window, const GradSink& dx);

}  // namespace kernels
}  // namespace kerf
