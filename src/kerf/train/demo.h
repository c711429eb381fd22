#pragma once

#include "kerf/eval/evaluate.h"

namespace kerf {

struct DemoOptions {
  fs::path out = "kerf-demo";
  bool overwrite = false;
  ComputeOptions compute;

  void declare(Settings& settings);
};

/// Generates images of defects, trains on them for about a minute on two cores, and scores the test images. The run is
/// an ordinary one, with its data in `out`/demo-data.
Evaluation demo(const DemoOptions& options);

}  // namespace kerf
