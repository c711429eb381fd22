// Checks and times rows with Google Benchmark.
#pragma once

#include <vector>

#include "kerf/train/profile/limits.h"

#include "bench/row.h"

namespace kerf::bench {

class Harness {
 public:
  /// A row takes turns among so many sets of buffers that together they hold `rotated_bytes`.
  Harness(Device device, double rotated_bytes) : device_(device), rotated_bytes_(rotated_bytes) {}

  /// Times the rows that Google Benchmark's filter lets through. Returns how many of them failed.
  int run(const std::vector<Row>& rows, Limits limits) const;

 private:
  Device device_;
  double rotated_bytes_;
};

}  // namespace kerf::bench
