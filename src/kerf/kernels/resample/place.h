#pragma once

#include "kerf/kernels/launch/sink.h"

namespace kerf {

/// Where a map's first element goes. Any part may be negative.
struct Placement {
  int y = 0;
  int x = 0;
  int channel = 0;

  Placement opposite() const { return {-y, -x, -channel}; }
  bool operator==(const Placement&) const = default;
};

namespace kernels {

/// Writes or adds x, moved, to a map of any other size. What falls outside is cut, and what it does not cover is 0.
/// The backward pass is the same, from the opposite placement.
void place(const Tensor& x, Placement placement, const GradSink& y);

}  // namespace kernels
}  // namespace kerf
