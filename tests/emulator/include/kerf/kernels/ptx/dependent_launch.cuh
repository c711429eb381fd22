// Stands in for the file of this name in src/.
#pragma once

#include "kerf/kernels/ptx/cuda.cuh"

#include "emulator/tma.h"

namespace kerf::kernels {

using emulator::follow_previous_kernel;

}  // namespace kerf::kernels
