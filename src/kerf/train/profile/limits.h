#pragma once

#include <algorithm>

#include "kerf/kernels/timeline/work.h"
#include "kerf/models/compute.h"

namespace kerf {

/// What a device can do in a second.
struct Limits {
  double flops = 0;
  double bytes = 0;

  /// The time that arithmetic or memory alone would need, whichever is longer.
  double floor_seconds(Work work) const { return std::max(work.flops / flops, work.bytes / bytes); }
};

/// The rate of a wide convolution, which is all arithmetic, by the kernels that are in use.
double measure_flops(Compute compute);
/// The best rate of copying 256 MiB, which no cache holds. Bytes count as they are read, and as they are written.
double measure_bandwidth(Device device);

}  // namespace kerf
