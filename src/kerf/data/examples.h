#pragma once

#include <functional>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/kernels/augment/views.h"

namespace kerf {

/// Images and masks to train on, wherever they come from. The two functions are called from several threads.
struct Examples {
  kernels::PixelFormat format;
  int planes = 1;  ///< of a mask
  std::vector<Size> sizes;
  std::function<Tensor(int)> image;
  std::function<Tensor(int)> mask;
  bool multilabel = false;
  std::vector<std::vector<int64_t>> class_pixels;  ///< of each example and class; empty if nobody has counted them

  static Examples of(const Dataset& data, const std::vector<int>& indices);
  int count() const { return static_cast<int>(sizes.size()); }
  /// The examples in which the class occurs.
  std::vector<int> holding(int label) const;
};

}  // namespace kerf
