#include <cstdlib>
#include <memory>

#include <stb_image.h>

#include "kerf/base/error.h"
#include "kerf/data/formats/formats.h"

namespace kerf {
namespace {

/// stb_image takes the bytes past a file's end for zeros, so it is fed by callbacks that notice when it asks for them.
struct Source {
  std::string_view rest;
  bool ran_out = false;

  static int read(void* self, char* buffer, int wanted) {
    const size_t count = static_cast<Source*>(self)->rest.copy(buffer, wanted);
    static_cast<Source*>(self)->ran_out |= count == 0;
    skip(self, static_cast<int>(count));
    return static_cast<int>(count);
  }
  static void skip(void* self, int count) {
    std::string_view& rest = static_cast<Source*>(self)->rest;
    rest.remove_prefix(std::min<size_t>(count, rest.size()));
  }
  static int at_end(void* self) { return static_cast<Source*>(self)->rest.empty() ? 1 : 0; }
};

constexpr stbi_io_callbacks kCallbacks = {Source::read, Source::skip, Source::at_end};

}  // namespace

ImageFile decode_bmp(std::string_view bytes) {
  int width = 0;
  int height = 0;
  int channels = 0;
  Source header{bytes};
  require(stbi_info_from_callbacks(&kCallbacks, &header, &width, &height, &channels) != 0,
          "it is a damaged or compressed BMP. Save it as PNG");
  const int64_t rows = std::abs(int64_t{height});  // negative if the top row comes first
  check_image_size(rows, width, channels, DType::u8);
  require(rows * width / 8 <= std::ssize(bytes), "it is cut short");

  Source source{bytes};
  const std::unique_ptr<stbi_uc, decltype(&stbi_image_free)> decoded(
      stbi_load_from_callbacks(&kCallbacks, &source, &width, &height, &channels, 0), stbi_image_free);
  if (!decoded) fail("it is a damaged or oversized BMP ({})", stbi_failure_reason());
  require(!source.ran_out, "it is cut short");

  const Tensor pixels = allocate_image(height, width, channels, DType::u8);
  pixels.upload(std::as_bytes(std::span(decoded.get(), pixels.byte_count())));
  return {.pixels = pixels, .has_alpha = channels == 4};
}

}  // namespace kerf
