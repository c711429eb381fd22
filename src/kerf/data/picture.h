#pragma once

#include "kerf/data/options.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// An image as a model gets it, in training and in prediction alike.
struct Picture {
  Tensor pixels;  ///< [H, W, channels] of u8, u16 or f32, finite
  /// Where the file held NaN or infinity, as indices of pixels. They now hold their channel's mean.
  std::vector<int64_t> gaps;
  int orientation = 1;  ///< the EXIF tag's value
};

/// Follows the options' `alpha` and `ignore_exif`.
Picture read_picture(const fs::path& path, const DataOptions& options);

}  // namespace kerf
