#include <array>
#include <cstdio>
#include <cstdlib>
#include <memory>

// clang-format off: jerror.h depends on the settings that jpeglib.h brings.
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "kerf/base/error.h"
#include "kerf/data/formats/formats.h"

namespace kerf {
namespace {

[[noreturn]] void on_error(j_common_ptr codec) {
  require(codec->err->msg_code != JWRN_JPEG_EOF, "it is cut short");
  std::array<char, JMSG_LENGTH_MAX> message{};
  codec->err->format_message(codec, message.data());
  fail("it is a damaged or unsupported JPEG ({})", message.data());
}

/// After these warnings libjpeg would go on and make up the pixels that it could not read.
void on_message(j_common_ptr codec, int /*level*/) {
  const int code = codec->err->msg_code;
  if (code == JWRN_JPEG_EOF || code == JWRN_HIT_MARKER || code == JWRN_HUFF_BAD_CODE || code == JWRN_MUST_RESYNC) {
    on_error(codec);
  }
}

/// A compressor or decompressor that throws its errors.
template <class State>
struct Codec : State {
  Codec() : State{} {
    this->err = jpeg_std_error(&errors);
    errors.error_exit = on_error;
    errors.emit_message = on_message;
  }
  Codec(const Codec&) = delete;
  Codec& operator=(const Codec&) = delete;
  ~Codec() { jpeg_destroy(reinterpret_cast<j_common_ptr>(static_cast<State*>(this))); }

  jpeg_error_mgr errors{};
};

int orientation_of(const jpeg_decompress_struct& jpeg) {
  constexpr std::string_view kLabel("Exif\0\0", 6);
  for (jpeg_saved_marker_ptr marker = jpeg.marker_list; marker != nullptr; marker = marker->next) {
    if (std::string_view(reinterpret_cast<const char*>(marker->data), marker->data_length).starts_with(kLabel)) {
      return exif_orientation(std::span(marker->data, marker->data_length).subspan(kLabel.size()));
    }
  }
  return 1;
}

/// JPEG files store inks inverted, as Adobe's programs do: 255 is none.
Tensor cmyk_to_rgb(const Tensor& cmyk) {
  const Tensor rgb = Tensor::empty(cmyk.shape().with(-1, 3), DType::u8);
  const std::span<const uint8_t> inks = cmyk.span<uint8_t>();
  uint8_t* light = rgb.data<uint8_t>();
  for (size_t pixel = 0; pixel < inks.size(); pixel += 4) {
    for (int ink = 0; ink < 3; ++ink) *light++ = (inks[pixel + ink] * inks[pixel + 3] + 127) / 255;
  }
  return rgb;
}

JSAMPROW row_of(const Tensor& pixels, JDIMENSION y) {
  return pixels.data<uint8_t>() + pixels.nhwc().offset(0, static_cast<int>(y), 0);
}

}  // namespace

ImageFile decode_jpeg(std::string_view bytes) {
  Codec<jpeg_decompress_struct> jpeg;
  jpeg_create_decompress(&jpeg);
  jpeg_mem_src(&jpeg, reinterpret_cast<const uint8_t*>(bytes.data()), bytes.size());
  jpeg_save_markers(&jpeg, JPEG_APP0 + 1, 0xffff);
  jpeg_read_header(&jpeg, TRUE);
  require(jpeg.out_color_space != JCS_UNKNOWN, "it is a JPEG of {} channels in no known colour space",
          jpeg.num_components);

  Tensor pixels = allocate_image(jpeg.image_height, jpeg.image_width, jpeg.num_components, DType::u8);
  jpeg_start_decompress(&jpeg);
  while (jpeg.output_scanline < jpeg.output_height) {
    JSAMPROW row = row_of(pixels, jpeg.output_scanline);
    jpeg_read_scanlines(&jpeg, &row, 1);
  }
  if (jpeg.out_color_space == JCS_CMYK) pixels = cmyk_to_rgb(pixels);
  return {.pixels = pixels, .is_lossy = true, .orientation = orientation_of(jpeg)};
}

std::string encode_jpeg(const Tensor& pixels, int quality) {
  const Tensor host = pixels.to(Device::cpu);
  const Nhwc size = host.nhwc();
  require(host.dtype() == DType::u8 && (size.c == 1 || size.c == 3), "a JPEG cannot hold {} of {}", host.shape().text(),
          name_of(host.dtype()));
  require(size.h <= JPEG_MAX_DIMENSION && size.w <= JPEG_MAX_DIMENSION, "a JPEG cannot hold {}x{} pixels", size.w,
          size.h);

  Codec<jpeg_compress_struct> jpeg;
  jpeg_create_compress(&jpeg);
  uint8_t* bytes = nullptr;
  unsigned long byte_count = 0;
  jpeg_mem_dest(&jpeg, &bytes, &byte_count);
  jpeg.image_height = size.h;
  jpeg.image_width = size.w;
  jpeg.input_components = size.c;
  jpeg.in_color_space = size.c == 1 ? JCS_GRAYSCALE : JCS_RGB;
  jpeg_set_defaults(&jpeg);
  jpeg_set_quality(&jpeg, quality, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  while (jpeg.next_scanline < jpeg.image_height) {
    JSAMPROW row = row_of(host, jpeg.next_scanline);
    jpeg_write_scanlines(&jpeg, &row, 1);
  }
  jpeg_finish_compress(&jpeg);
  const std::unique_ptr<uint8_t, decltype(&std::free)> owner(bytes, std::free);
  return {reinterpret_cast<const char*>(bytes), byte_count};
}

}  // namespace kerf
