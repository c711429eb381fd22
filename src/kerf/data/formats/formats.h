// One decoder for each image format. They leave the pixels as stored, and their errors give the fault alone:
// read_image_file turns the image upright and names the file.
#pragma once

#include <cstdint>
#include <span>
#include <string_view>

#include "kerf/data/image_file.h"

namespace kerf {

ImageFile decode_bmp(std::string_view bytes);
ImageFile decode_jpeg(std::string_view bytes);
ImageFile decode_png(std::string_view bytes);
ImageFile decode_tiff(std::string_view bytes);

/// Refuses a size that is empty or beyond the limits.
void check_image_size(int64_t height, int64_t width, int64_t channels, DType dtype);
/// An image with unspecified contents, after check_image_size.
Tensor allocate_image(int64_t height, int64_t width, int64_t channels, DType dtype);

/// The orientation in an EXIF block that starts at its TIFF header, or 1 if it has none.
int exif_orientation(std::span<const uint8_t> exif);
/// Undoes an EXIF orientation, 1 to 8.
Tensor turn_upright(const Tensor& pixels, int orientation);

}  // namespace kerf
