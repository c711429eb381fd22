// Bringing the images of a set to one number of channels and one type.
#pragma once

#include <span>
#include <vector>

#include "kerf/data/dataset.h"
#include "kerf/data/findings.h"

namespace kerf {

/// What one image adds to its set's format.
struct ImageSummary {
  fs::path path;
  DType dtype = DType::u8;
  int64_t pixels = 0;
  std::vector<double> mean;  ///< per channel
  std::vector<double> variance;
};

ImageSummary summarise_image(const Tensor& picture, const fs::path& path);
uint64_t digest_of_picture(const Tensor& pixels);

/// Images that cannot be brought to the format of the rest become problems.
ImageFormat common_format(std::span<const ImageSummary> images, Findings& findings);

/// From black to white. Deeper images than 8 bits rarely use their whole range, so theirs is taken from the spread of
/// their narrowest channel.
double value_range(const ImageFormat& format);

/// An Error that names `path` if the picture does not fit.
Tensor to_format(const Tensor& picture, const ImageFormat& format, const fs::path& path);

}  // namespace kerf
