#include "kerf/data/image_file.h"

#include <algorithm>
#include <new>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/formats/formats.h"

namespace kerf {
namespace {

using namespace std::string_view_literals;

struct Format {
  std::string_view signature;
  ImageFile (*decode)(std::string_view bytes);
};

constexpr Format kFormats[] = {
    {"\x89PNG", decode_png},  {"\xff\xd8\xff", decode_jpeg}, {"BM", decode_bmp},  //
    {"II*\0"sv, decode_tiff}, {"MM\0*"sv, decode_tiff},                           // either byte order
    {"II+\0"sv, decode_tiff}, {"MM\0+"sv, decode_tiff},                           // BigTIFF
};

ImageFile decode(std::string_view bytes) {
  require(!bytes.empty(), "it is empty");
  for (const Format& format : kFormats) {
    if (bytes.starts_with(format.signature)) return format.decode(bytes);
  }
  fail("it is not a PNG, JPEG, BMP or TIFF image. Convert it to one of them");
}

Tensor look_up(const Tensor& indices, std::span<const Color> palette) {
  const Tensor picture = Tensor::empty(indices.shape().with(-1, 3), DType::u8);
  uint8_t* next = picture.data<uint8_t>();
  dispatch<uint8_t, uint16_t>(indices.dtype(), [&]<class T>() {
    for (const T index : indices.span<T>()) next = std::ranges::copy(palette[index], next).out;
  });
  return picture;
}

/// The first `count` channels of each pixel. If there are too few, the last is repeated.
Tensor take_channels(const Tensor& pixels, int count) {
  const Nhwc size = pixels.nhwc();
  const Tensor taken = Tensor::empty(pixels.shape().with(-1, count), pixels.dtype());
  dispatch<uint8_t, uint16_t, float>(pixels.dtype(), [&]<class T>() {
    const T* pixel = pixels.data<T>();
    T* next = taken.data<T>();
    for (int64_t i = 0; i < size.pixels(); ++i, pixel += size.c) {
      for (int channel = 0; channel < count; ++channel) *next++ = pixel[std::min(channel, size.c - 1)];
    }
  });
  return taken;
}

}  // namespace

void check_image_size(int64_t height, int64_t width, int64_t channels, DType dtype) {
  require(height > 0 && width > 0 && channels > 0, "it has no pixels");
  require(height <= kMaxImagePixels / width, "it has {}x{} pixels, and the limit is {} in all. Cut it into tiles",
          width, height, kMaxImagePixels);
  const int64_t bytes = height * width * channels * static_cast<int64_t>(size_of(dtype));
  require(bytes <= kMaxImageBytes, "its {}x{} pixels of {} bands take {} GiB, and the limit is {}. Cut it into tiles",
          width, height, channels, bytes >> 30, kMaxImageBytes >> 30);
}

Tensor allocate_image(int64_t height, int64_t width, int64_t channels, DType dtype) {
  check_image_size(height, width, channels, dtype);
  return Tensor::empty({height, width, channels}, dtype);
}

ImageFile read_image_file(const fs::path& path, Orientation orientation) {
  const std::string bytes = read_file(path);
  try {
    ImageFile file = decode(bytes);
    if (orientation == Orientation::apply) file.pixels = turn_upright(file.pixels, file.orientation);
    return file;
  } catch (const Error& error) {
    fail("cannot read {}: {}", path, error.what());
  } catch (const std::bad_alloc&) {
    fail("cannot read {}: its pixels do not fit in memory. Cut it into tiles", path);
  }
}

Tensor to_picture(const ImageFile& file) {
  if (!file.palette.empty()) return look_up(file.pixels, file.palette);
  Tensor picture = file.has_alpha ? take_channels(file.pixels, file.pixels.nhwc().c - 1) : file.pixels;
  if (file.bits < 8) {
    picture = picture.clone();
    const int brightest = (1 << file.bits) - 1;
    for (uint8_t& sample : picture.span<uint8_t>()) sample = sample * 255 / brightest;
  }
  return picture;
}

Tensor with_channels(const Tensor& picture, int channels, const fs::path& path) {
  const int found = picture.nhwc().c;
  if (found == channels) return picture;
  require(found == 1 && channels == 3, "{} has {} channel(s), but {} are expected. Give all images the same bands",
          path, found, channels);
  return take_channels(picture, channels);
}

bool is_image_name(const fs::path& path) {
  constexpr std::string_view kExtensions[] = {".png", ".jpg", ".jpeg", ".jfif", ".bmp", ".tif", ".tiff"};
  return !path.filename().native().starts_with('.') &&
         std::ranges::count(kExtensions, lowercase(path.extension().native())) > 0;
}

}  // namespace kerf
