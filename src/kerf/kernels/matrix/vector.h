// A pack as the compiler's own vector, for CPU code that must stay in registers whatever the vectoriser makes of it.
#pragma once

#include "kerf/kernels/launch/pack.h"

namespace kerf::kernels {

using Lanes = Pack::Vector;

/// `at` must be aligned to 16 bytes.
inline Lanes& lanes_at(float* at) { return *reinterpret_cast<Lanes*>(at); }
inline const Lanes& lanes_at(const float* at) { return *reinterpret_cast<const Lanes*>(at); }

}  // namespace kerf::kernels
