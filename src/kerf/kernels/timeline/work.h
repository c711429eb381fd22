#pragma once

namespace kerf {

/// What any kernel has to do for a problem.
struct Work {
  double flops = 0;  ///< of matrix products
  double bytes = 0;  ///< of reading each input once and writing each output once
};

}  // namespace kerf
