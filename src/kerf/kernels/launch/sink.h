#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf {

/// Where a gradient goes. Without a tensor nobody needs it. The first operation to reach a tensor overwrites it and
/// the later ones add, so a value that is used twice costs no pass of its own.
struct GradSink {
  Tensor tensor;
  bool accumulate = false;

  explicit operator bool() const { return static_cast<bool>(tensor); }
};

}  // namespace kerf
