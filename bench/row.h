// What a benchmark says about itself. The harness checks it, times it and sets it against the machine's limits.
#pragma once

#include <functional>
#include <string>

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
  double flops = 0;  ///< of matrix products
  double bytes = 0;  ///< of reading each input once and writing each output once
  /// The row that does the same work with NVIDIA's library, if one does. It must come earlier.
  std::string baseline;
  std::function<Trial()> prepare;
};

}  // namespace kerf::bench
