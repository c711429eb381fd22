#pragma once

#include <cstdint>
#include <string>
#include <vector>

#include "kerf/base/files.h"
#include "kerf/base/portable.h"

namespace kerf {

/// What is known of one labelled image once it has been read.
struct Sample {
  std::string name;  ///< the image's path within the data set; unique
  fs::path path;     ///< of the image; empty where labels were opened alone
  Size size;
  std::vector<int64_t> pixels;  ///< per class
  int64_t void_pixels = 0;
  int64_t gaps = 0;         ///< pixels that were NaN or infinite in the image, and are void
  std::string given_split;  ///< "train", "val" or "test", where the data itself says so
  uint64_t digest = 0;      ///< of the image's pixels
};

}  // namespace kerf
