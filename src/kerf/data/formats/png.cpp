#include <algorithm>
#include <vector>

#include <png.h>
#include <zlib.h>

#include "kerf/base/error.h"
#include "kerf/data/formats/formats.h"

namespace kerf {
namespace {

[[noreturn]] void on_read_error(png_structp /*png*/, const char* message) { fail("it is a damaged PNG ({})", message); }
[[noreturn]] void on_write_error(png_structp /*png*/, const char* message) { fail("cannot make a PNG: {}", message); }
/// Warnings concern chunks that do not change the pixels, such as colour profiles.
void on_warning(png_structp /*png*/, const char* /*message*/) {}

struct Reader {
  png_structp png = png_create_read_struct(PNG_LIBPNG_VER_STRING, nullptr, on_read_error, on_warning);
  png_infop info = png_create_info_struct(png);
  ~Reader() { png_destroy_read_struct(&png, &info, nullptr); }
};

struct Writer {
  png_structp png = png_create_write_struct(PNG_LIBPNG_VER_STRING, nullptr, on_write_error, on_warning);
  png_infop info = png_create_info_struct(png);
  ~Writer() { png_destroy_write_struct(&png, &info); }
};

/// By default libpng stops at a million pixels a side, which a line-scan camera can exceed. kerf limits the area.
void lift_side_limits(png_structp png) { png_set_user_limits(png, PNG_UINT_31_MAX, PNG_UINT_31_MAX); }

void read_bytes(png_structp png, png_bytep target, size_t count) {
  auto& rest = *static_cast<std::string_view*>(png_get_io_ptr(png));
  require(count <= rest.size(), "it is cut short");
  rest.remove_prefix(rest.copy(reinterpret_cast<char*>(target), count));
}

void append_bytes(png_structp png, png_bytep source, size_t count) {
  static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(source), count);
}

std::vector<png_bytep> rows_of(const Tensor& pixels) {
  std::vector<png_bytep> rows(pixels.nhwc().h);
  const size_t row_bytes = pixels.byte_count() / rows.size();
  for (size_t y = 0; y < rows.size(); ++y) rows[y] = reinterpret_cast<png_bytep>(pixels.bytes() + y * row_bytes);
  return rows;
}

std::vector<Color> palette_of(png_structp png, png_infop info, const Tensor& indices) {
  png_colorp colors = nullptr;
  int count = 0;
  png_get_PLTE(png, info, &colors, &count);
  std::vector<Color> palette;
  for (const png_color& color : std::span(colors, count)) palette.push_back({color.red, color.green, color.blue});
  // Masks often use an index, such as 255, that lies beyond their palette. Viewers show it as black.
  palette.resize(std::max(count, std::ranges::max(indices.span<uint8_t>()) + 1));
  return palette;
}

}  // namespace

ImageFile decode_png(std::string_view bytes) {
  const Reader reader;
  const auto [png, info] = std::pair(reader.png, reader.info);
  lift_side_limits(png);
  png_set_read_fn(png, &bytes, read_bytes);
  png_read_info(png, info);
  const int color_type = png_get_color_type(png, info);

  ImageFile file{.bits = png_get_bit_depth(png, info), .has_alpha = (color_type & PNG_COLOR_MASK_ALPHA) != 0};
  file.pixels = allocate_image(png_get_image_height(png, info), png_get_image_width(png, info),
                               png_get_channels(png, info), file.bits == 16 ? DType::u16 : DType::u8);
  png_set_packing(png);  // a byte for each sample, unscaled
  png_set_swap(png);     // PNG is big-endian
  png_read_image(png, rows_of(file.pixels).data());
  png_read_end(png, info);

  if (color_type == PNG_COLOR_TYPE_PALETTE) file.palette = palette_of(png, info, file.pixels);
  png_bytep exif = nullptr;
  png_uint_32 exif_bytes = 0;
  if (png_get_eXIf_1(png, info, &exif_bytes, &exif) != 0) file.orientation = exif_orientation({exif, exif_bytes});
  return file;
}

std::string encode_png(const Tensor& pixels, std::span<const Color> palette) {
  const Tensor host = pixels.to(Device::cpu);
  const Nhwc size = host.nhwc();
  const bool is_deep = host.dtype() == DType::u16;
  const bool is_plain = (host.dtype() == DType::u8 || is_deep) && (size.c == 1 || size.c == 3);
  require(is_plain && (palette.empty() || (size.c == 1 && !is_deep)), "a PNG{} cannot hold {} of {}",
          palette.empty() ? "" : " with a palette", host.shape().text(), name_of(host.dtype()));

  std::string bytes;
  const Writer writer;
  const auto [png, info] = std::pair(writer.png, writer.info);
  lift_side_limits(png);
  png_set_write_fn(png, &bytes, append_bytes, [](png_structp) {});
  const int plain_type = size.c == 1 ? PNG_COLOR_TYPE_GRAY : PNG_COLOR_TYPE_RGB;
  png_set_IHDR(png, info, size.w, size.h, is_deep ? 16 : 8, palette.empty() ? plain_type : PNG_COLOR_TYPE_PALETTE,
               PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT, PNG_FILTER_TYPE_DEFAULT);
  if (!palette.empty()) {
    std::vector<png_color> colors;
    for (const auto& [red, green, blue] : palette) colors.push_back({red, green, blue});
    // A valid file has a colour for every index in use.
    colors.resize(std::max<size_t>(colors.size(), std::ranges::max(host.span<uint8_t>()) + 1));
    png_set_PLTE(png, info, colors.data(), static_cast<int>(colors.size()));
  }
  // A mask's row differs little from the one above, so run lengths alone pack it well, and quickly.
  png_set_filter(png, PNG_FILTER_TYPE_DEFAULT, PNG_FILTER_UP);
  png_set_compression_strategy(png, Z_RLE);
  png_write_info(png, info);
  png_set_swap(png);
  png_write_image(png, rows_of(host).data());
  png_write_end(png, nullptr);
  return bytes;
}

}  // namespace kerf
