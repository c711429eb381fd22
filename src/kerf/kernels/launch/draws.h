#pragma once

#include "kerf/base/random.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// Random numbers for a kernel. The seed is read on the device, so that a captured step draws anew each time.
class Draws {
 public:
  /// `seed` is i64 [1], and must outlive the kernels that draw. `stream` tells one user's draws from another's.
  Draws(Random stream, const Tensor& seed) : stream_(stream), seed_(seed.data<int64_t>()) {}

  /// This step's numbers for one item of the work.
  KERF_HOST_DEVICE Random of(uint64_t item) const { return stream_.fork(*seed_).fork(item); }

 private:
  Random stream_;
  const int64_t* seed_;
};

}  // namespace kerf
