// What a benchmark says about itself. The harness checks it, times it and sets it against the machine's limits.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/kernels/timeline/work.h"
#include "kerf/models/compute.h"

namespace kerf::bench {

/// A kernel bound to buffers of its own.
struct Trial {
  std::function<void()> run;
  /// After the first run, holds the result to the definition in fp64. It throws if they differ.
  std::function<void()> check;
};

struct Row {
  std::string name;
  Work work;
  /// The rows that do the same work with NVIDIA's libraries. They must come earlier.
  std::vector<std::string> baselines;
  std::function<Trial()> prepare;
};

}  // namespace kerf::bench
