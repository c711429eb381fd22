#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf {

struct MixBox {
  int top = 0;
  int left = 0;
  Size size;
};

struct LabelledImages {
  Tensor images;  ///< [N, H, W, channels]
  Tensor labels;  ///< u8 [N, H, W, 1]
};

namespace kernels {

/// Within its box, each image shows the next one of the batch, and the last the first. `boxes` holds the bytes of a
/// MixBox for each image, on the device.
void cut_mix(const LabelledImages& source, const Tensor& boxes, const LabelledImages& mixed);

}  // namespace kernels
}  // namespace kerf
