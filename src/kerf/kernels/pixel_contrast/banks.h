#pragma once

#include "kerf/kernels/select/flagged.h"

namespace kerf::kernels {

/// For each class, the latest vectors of pixels that are not of that class. Each bank is a ring.
struct NegativeBanks {
  int capacity = 0;  ///< of each but class 0's, which is usually the background and holds 5/3 as many
  Tensor vectors;    ///< bf16 [all banks' slots, width], each of length 1
  Tensor entered;    ///< i64 [classes]: how many have ever gone in

  static NegativeBanks empty(int classes, int capacity, int width, Device device);

  /// Each class's list names the pixels of `map`, [N, h, w, width], whose vectors push out its oldest.
  void enter(const Tensor& map, const ItemLists& pixels) const;
};

}  // namespace kerf::kernels
