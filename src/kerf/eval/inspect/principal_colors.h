#pragma once

#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf {

/// A picture of all of a map's channels at once: red, green and blue are the three directions in which its pixels
/// differ most. So pixels with like features get like colours. `map` is f32 [H, W, channels] on the CPU, and `mean`
/// holds each channel's. The picture is u8 [H, W, 3].
Tensor principal_colors(const Tensor& map, const std::vector<double>& mean);

}  // namespace kerf
