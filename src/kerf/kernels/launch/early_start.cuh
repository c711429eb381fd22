// A step is hundreds of short kernels. On Hopper, each can be set up while the one before it drains.
#pragma once

#include "kerf/kernels/ptx/dependent_launch.cuh"

namespace kerf::kernels {

/// As Launch::starts_early, for a kernel that runs on every card. It must begin with follow_previous_kernel().
inline bool can_start_early() { return gpu::properties().architecture >= 90; }

}  // namespace kerf::kernels
