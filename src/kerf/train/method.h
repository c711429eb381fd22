#pragma once

#include "kerf/autograd/var.h"

namespace kerf {

/// What a model learns from. The Trainer does the rest of a step.
class Method {
 public:
  virtual ~Method() = default;

  /// The host's part of a step: whatever depends on its number goes to device memory here.
  virtual void select(int64_t step) = 0;
  /// The device's part, up to an f32 scalar. A GPU captures it once and replays it, so it must not read the device.
  virtual Var loss() = 0;
};

}  // namespace kerf
