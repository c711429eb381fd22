#include <cstring>
#include <memory>
#include <vector>

#include <libexif/exif-data.h>

#include "kerf/data/formats/formats.h"

namespace kerf {

int exif_orientation(std::span<const uint8_t> exif) {
  std::vector<uint8_t> block = {'E', 'x', 'i', 'f', 0, 0};  // libexif expects the label that JPEG puts first
  for (const uint8_t byte : exif) block.push_back(byte);
  const std::unique_ptr<ExifData, decltype(&exif_data_unref)> data(exif_data_new_from_data(block.data(), block.size()),
                                                                   exif_data_unref);
  const ExifEntry* entry = data ? exif_content_get_entry(data->ifd[EXIF_IFD_0], EXIF_TAG_ORIENTATION) : nullptr;
  if (entry == nullptr || entry->size == 0) return 1;
  const ExifByteOrder order = exif_data_get_byte_order(data.get());
  int64_t orientation = 1;
  if (entry->format == EXIF_FORMAT_SHORT) orientation = exif_get_short(entry->data, order);
  if (entry->format == EXIF_FORMAT_LONG) orientation = exif_get_long(entry->data, order);
  return orientation >= 1 && orientation <= 8 ? static_cast<int>(orientation) : 1;
}

Tensor turn_upright(const Tensor& pixels, int orientation) {
  if (orientation == 1) return pixels;
  // The eight orientations are the combinations of mirroring the stored columns, mirroring its rows, and transposing.
  const bool mirror_columns = orientation == 2 || orientation == 3 || orientation == 7 || orientation == 8;
  const bool mirror_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool transpose = orientation >= 5;

  const Nhwc stored = pixels.nhwc();
  const Shape shape = transpose ? Shape{stored.w, stored.h, stored.c} : pixels.shape();
  const Tensor upright = Tensor::empty(shape, pixels.dtype());
  const size_t pixel_bytes = stored.c * size_of(pixels.dtype());
  const std::byte* source = pixels.bytes();
  for (int y = 0; y < stored.h; ++y) {
    const int64_t row = mirror_rows ? stored.h - 1 - y : y;
    for (int x = 0; x < stored.w; ++x) {
      const int64_t column = mirror_columns ? stored.w - 1 - x : x;
      const int64_t target = transpose ? column * stored.h + row : row * stored.w + column;
      std::memcpy(upright.bytes() + target * pixel_bytes, source, pixel_bytes);
      source += pixel_bytes;
    }
  }
  return upright;
}

}  // namespace kerf
