#pragma once

#include <string>

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// Writes the device's time in nanoseconds to i64 [1], once all earlier work is done. A graph can capture it.
void stamp(const Tensor& slot);

/// Names the work between the two calls for NVIDIA's profilers (NVTX).
void open_named_range(const std::string& name);
void close_named_range();

}  // namespace kerf::kernels
