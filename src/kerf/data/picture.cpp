#include "kerf/data/picture.h"

#include <algorithm>
#include <cmath>

#include "kerf/data/image_file.h"

namespace kerf {
namespace {

/// The picture with the file's alpha as a further channel: opaque, if it has none.
Tensor with_alpha(const Tensor& picture, const ImageFile& file) {
  const Nhwc shape = picture.nhwc();
  const int file_channels = file.pixels.nhwc().c;
  Tensor result = Tensor::empty({shape.h, shape.w, shape.c + 1}, picture.dtype());
  dispatch<uint8_t, uint16_t, float>(picture.dtype(), [&]<class T>() {
    const T opaque = std::is_integral_v<T> ? std::numeric_limits<T>::max() : 1;
    const T* colors = picture.data<T>();
    const T* stored = file.pixels.data<T>();
    T* out = result.data<T>();
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      out = std::copy_n(colors + pixel * shape.c, shape.c, out);
      *out++ = file.has_alpha ? stored[(pixel + 1) * file_channels - 1] : opaque;
    }
  });
  return result;
}

std::vector<int64_t> fill_gaps(const Tensor& pixels) {
  const std::span<float> values = pixels.span<float>();
  const int channels = pixels.nhwc().c;
  std::vector<double> sums(channels);
  std::vector<int64_t> counts(channels);
  for (size_t i = 0; i < values.size(); ++i) {
    if (!std::isfinite(values[i])) continue;
    sums[i % channels] += values[i];
    ++counts[i % channels];
  }

  std::vector<int64_t> gaps;
  for (int64_t i = 0; i < std::ssize(values); ++i) {
    if (std::isfinite(values[i])) continue;
    values[i] = static_cast<float>(sums[i % channels] / std::max<int64_t>(counts[i % channels], 1));
    if (gaps.empty() || gaps.back() != i / channels) gaps.push_back(i / channels);
  }
  return gaps;
}

}  // namespace

Picture read_picture(const fs::path& path, const DataOptions& options) {
  const ImageFile file = read_image_file(path, options.ignore_exif ? Orientation::ignore : Orientation::apply);
  Picture picture{.pixels = to_picture(file), .orientation = file.orientation};
  if (options.alpha) picture.pixels = with_alpha(picture.pixels, file);
  if (picture.pixels.dtype() == DType::f32) picture.gaps = fill_gaps(picture.pixels);
  return picture;
}

}  // namespace kerf
