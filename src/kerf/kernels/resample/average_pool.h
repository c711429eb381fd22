// Adaptive average pooling. Of n bins along an axis of H pixels, bin i covers [floor(i H / n), ceil((i + 1) H / n)), so
// bins may overlap, and there may be more of them than pixels.
#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf::kernels {

/// y's height and width are the numbers of bins.
void average_pool(const Tensor& x, const Tensor& y);
void average_pool_backward(const Tensor& dy, const GradSink& dx);

}  // namespace kerf::kernels
