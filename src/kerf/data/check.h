// `kerf check`: what a data set holds, and all that is wrong with it.
#pragma once

#include <string>
#include <vector>

#include "kerf/data/dataset.h"

namespace kerf {

struct CheckOptions {
  DataOptions data;
  uint64_t seed = 0;
  fs::path sheet;

  void declare(Settings& settings);
};

/// In pixels; all 0 where there is nothing to measure.
struct AreaRange {
  int64_t count = 0;
  int64_t least = 0;
  int64_t median = 0;
  int64_t most = 0;
};

struct ClassCensus {
  std::string name;
  int64_t pixels = 0;
  AreaRange per_image;  ///< over the images that have the class
  AreaRange components;
};

struct CheckResult {
  std::vector<std::string> description;
  int images = 0;
  bool multilabel = false;
  Split split;
  std::vector<ClassCensus> classes;
  int64_t void_pixels = 0;
  std::vector<int> images_by_class_count;  ///< how many images have 0, 1, 2 ... classes
  std::vector<std::string> warnings;
  std::vector<std::string> problems;

  std::string text() const;
  std::string json() const;
};

/// Faults in the data are listed, not thrown. The counts are over the samples that have none.
CheckResult check(const fs::path& path, const CheckOptions& options);

/// Up to 24 images with their labels in colour, as u8 [H, W, 3]. Each class is shown before any is shown again.
Tensor contact_sheet(const Dataset& data);

}  // namespace kerf
