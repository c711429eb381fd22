// Dropout stores no mask. The backward pass draws the same one again, and is the same kernel.
#pragma once

#include "kerf/base/random.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// What one draw keeps or drops.
enum class DropUnit {
  element,
  channel,  ///< of one image: PyTorch's Dropout2d
  image,    ///< drop-path
};

struct DropMask {
  float rate = 0;  ///< below 1
  DropUnit unit = DropUnit::element;
  Random layer{0};  ///< tells one layer's draws from another's
  Tensor seed;      ///< i64 [1], read on the device, so that a captured step draws anew each time
  /// Which of a batch's equal parts the tensor is. An image's draws are the same however the batch is cut.
  int part = 0;
};

namespace kernels {

/// y = base + x * mask / (1 - rate). `base` is optional, and may be y itself.
void dropout(const Tensor& x, const DropMask& mask, const Tensor& base, const Tensor& y);

}  // namespace kernels
}  // namespace kerf
