// Reading and writing image files. The format is taken from the content, never from the name.
#pragma once

#include <array>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "kerf/base/files.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

using Color = std::array<uint8_t, 3>;

/// Larger images are refused before any memory is taken for them.
inline constexpr int64_t kMaxImagePixels = int64_t{1} << 30;  // such as 32,768 x 32,768
inline constexpr int64_t kMaxImageBytes = int64_t{16} << 30;  // once decoded

struct ImageFile {
  /// [H, W, channels] of u8, u16 or f32, upright. With a palette there is one channel, of indices.
  /// Grey samples of 1, 2 or 4 bits keep their values, such as 0 and 1.
  Tensor pixels;
  std::vector<Color> palette;  ///< has a colour for every index in use. A BMP's is already looked up.
  int bits = 8;                ///< of one sample in the file
  bool has_alpha = false;      ///< the last channel is opacity
  bool is_lossy = false;
  int orientation = 1;  ///< the EXIF tag's value
};

enum class Orientation { apply, ignore };

/// PNG, JPEG, BMP or TIFF, as stored. A damaged or oversized file is refused, with its name and the fault.
ImageFile read_image_file(const fs::path& path, Orientation orientation = Orientation::apply);

/// The picture that a file shows: the palette looked up, shallow grey scaled to 0..255, and alpha dropped.
Tensor to_picture(const ImageFile& file);

/// The picture with `channels` channels. Grey is repeated for three; any other mismatch is an error that names `path`.
Tensor with_channels(const Tensor& picture, int channels, const fs::path& path);

/// By its extension, in any letter case. Hidden files, such as `._a.jpg`, are not.
bool is_image_name(const fs::path& path);

/// `pixels` is [H, W, 1 or 3] of u8 or u16. With a palette, it is one channel of u8 indices.
std::string encode_png(const Tensor& pixels, std::span<const Color> palette = {});
/// `pixels` is [H, W, 1 or 3] of u8.
std::string encode_jpeg(const Tensor& pixels, int quality);

}  // namespace kerf
