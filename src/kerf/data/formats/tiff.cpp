#include <algorithm>
#include <array>
#include <cmath>
#include <cstdarg>
#include <cstdio>
#include <cstring>
#include <memory>

#include <tiffio.h>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/data/formats/formats.h"

namespace kerf {
namespace {

/// A TIFF file in memory, with libtiff's errors kept for the exception.
class Tiff {
 public:
  explicit Tiff(std::string_view bytes) : bytes_(bytes) {
    const std::unique_ptr<TIFFOpenOptions, decltype(&TIFFOpenOptionsFree)> options(TIFFOpenOptionsAlloc(),
                                                                                   TIFFOpenOptionsFree);
    TIFFOpenOptionsSetErrorHandlerExtR(options.get(), on_error, this);
    // Warnings are mostly about tags that libtiff does not know, such as GeoTIFF's.
    TIFFOpenOptionsSetWarningHandlerExtR(options.get(), [](auto...) { return 1; }, nullptr);
    const auto close = [](thandle_t) { return 0; };
    handle_.reset(
        TIFFClientOpenExt("TIFF", "rm", this, read, read, seek, close, size, nullptr, nullptr, options.get()));
    check(handle_ != nullptr);
  }

  operator TIFF*() const { return handle_.get(); }

  template <class T>
  T tag(ttag_t name, T fallback = 0) const {
    TIFFGetFieldDefaulted(*this, name, &fallback);
    return fallback;
  }

  void check(bool succeeded) const { require(succeeded, "it is a damaged or unsupported TIFF ({})", error_.data()); }

 private:
  static int on_error(TIFF* /*tiff*/, void* self, const char* /*module*/, const char* format, va_list arguments) {
    auto& error = static_cast<Tiff*>(self)->error_;
    std::vsnprintf(error.data(), error.size(), format, arguments);
    return 1;
  }
  static tmsize_t read(thandle_t self, void* target, tmsize_t wanted) {
    Tiff& tiff = *static_cast<Tiff*>(self);
    if (tiff.position_ > tiff.bytes_.size()) return 0;
    const size_t count = tiff.bytes_.copy(static_cast<char*>(target), wanted, tiff.position_);
    tiff.position_ += count;
    return static_cast<tmsize_t>(count);
  }
  static toff_t seek(thandle_t self, toff_t offset, int origin) {
    toff_t& position = static_cast<Tiff*>(self)->position_;
    if (origin == SEEK_SET) position = 0;
    if (origin == SEEK_END) position = size(self);
    return position += offset;
  }
  static toff_t size(thandle_t self) { return static_cast<Tiff*>(self)->bytes_.size(); }

  std::string_view bytes_;
  toff_t position_ = 0;
  std::array<char, 200> error_ = {"its pixels end early"};
  std::unique_ptr<TIFF, decltype(&TIFFClose)> handle_{nullptr, TIFFClose};
};

/// Further pages may be bands, slices or frames, and to read only the first would lose them unseen.
void require_one_page(const Tiff& tiff) {
  int pages = 1;
  while (TIFFReadDirectory(tiff) != 0) {
    if ((tiff.tag<uint32_t>(TIFFTAG_SUBFILETYPE) & (FILETYPE_REDUCEDIMAGE | FILETYPE_MASK)) == 0) ++pages;
  }
  require(pages == 1, "it is a TIFF of {} pages. Save each as a file of its own, or all as the bands of one page",
          pages);
  tiff.check(TIFFSetDirectory(tiff, 0) != 0);
}

template <class Stored, class Wanted = Stored>
Wanted whole_sample(const uint8_t* row, int64_t index) {
  Stored sample;
  std::memcpy(&sample, row + index * sizeof(Stored), sizeof(Stored));
  return static_cast<Wanted>(sample);
}

/// A row's sample. Those that fill no whole type are packed, with the highest bit first.
template <class T>
T sample_at(const uint8_t* row, int64_t index, int bits) {
  if (bits == 8 * sizeof(T)) return whole_sample<T>(row, index);
  T sample{};
  for (int64_t bit = index * bits; bit < (index + 1) * bits; ++bit) {
    sample = 2 * sample + (row[bit / 8] >> (7 - bit % 8) & 1);
  }
  return sample;
}

/// The samples that become floats: all but unsigned ones of up to 16 bits.
struct FloatSamples {
  int format;
  int bits;
  float (*at)(const uint8_t* row, int64_t index);
};

constexpr FloatSamples kFloatSamples[] = {
    {SAMPLEFORMAT_IEEEFP, 32, whole_sample<float>},         {SAMPLEFORMAT_IEEEFP, 64, whole_sample<double, float>},
    {SAMPLEFORMAT_UINT, 32, whole_sample<uint32_t, float>}, {SAMPLEFORMAT_UINT, 64, whole_sample<uint64_t, float>},
    {SAMPLEFORMAT_INT, 8, whole_sample<int8_t, float>},     {SAMPLEFORMAT_INT, 16, whole_sample<int16_t, float>},
    {SAMPLEFORMAT_INT, 32, whole_sample<int32_t, float>},   {SAMPLEFORMAT_INT, 64, whole_sample<int64_t, float>}};

const FloatSamples& float_samples(const Tiff& tiff) {
  const int bits = tiff.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  const int format = tiff.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT);
  for (const FloatSamples& samples : kFloatSamples) {
    if (samples.format == format && samples.bits == bits) return samples;
  }
  constexpr std::array kFormats = {"unknown", "unsigned", "signed", "float"};
  fail("it is a TIFF of {} band(s) of {}-bit {} samples. Save it as integers of 8, 16 or 32 bits, or as 32-bit float",
       tiff.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL), bits, kFormats[format < std::ssize(kFormats) ? format : 0]);
}

/// A file is cut into strips or tiles, which hold either all bands or one.
template <class T, class Sample>
void read_pieces(const Tiff& tiff, int bits, const Tensor& pixels, Sample sample) {
  const Nhwc image = pixels.nhwc();
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const int64_t width = is_tiled ? tiff.tag<uint32_t>(TIFFTAG_TILEWIDTH) : image.w;
  const int64_t height = is_tiled ? tiff.tag<uint32_t>(TIFFTAG_TILELENGTH)
                                  : std::min<int64_t>(tiff.tag<uint32_t>(TIFFTAG_ROWSPERSTRIP), image.h);
  const int bands = tiff.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_SEPARATE ? 1 : image.c;
  const Tensor piece = allocate_image(height, width, bands * ceil_div(bits, 8), DType::u8);
  const int64_t row_bytes = (width * bands * bits + 7) / 8;
  const auto decode = is_tiled ? TIFFReadEncodedTile : TIFFReadEncodedStrip;
  T* const samples = pixels.data<T>();

  uint32_t index = 0;
  for (int first_band = 0; first_band < image.c; first_band += bands) {
    for (int64_t top = 0; top < image.h; top += height) {
      const int64_t rows = std::min(height, image.h - top);
      for (int64_t left = 0; left < image.w; left += width) {
        // Where the list of pieces ends early, libtiff takes the rest from the start of the file.
        require(TIFFGetStrileOffset(tiff, index) != 0, "it is a damaged or sparse TIFF, without pixels for row {}",
                top);
        tiff.check(decode(tiff, index++, piece.bytes(), height * row_bytes) >= rows * row_bytes);
        const int64_t columns = std::min(width, image.w - left);
        for (int64_t y = 0; y < rows; ++y) {
          const auto* row = reinterpret_cast<const uint8_t*>(piece.bytes() + y * row_bytes);
          T* pixel = samples + image.offset(0, top + y, left) + first_band;
          for (int64_t x = 0; x < columns; ++x, pixel += image.c) {
            for (int band = 0; band < bands; ++band) pixel[band] = sample(row, x * bands + band);
          }
        }
      }
    }
  }
}

/// GIS programs fill what was not measured with a value such as -9999, and name it in a tag. It becomes NaN.
void mark_missing_data(const Tiff& tiff, const Tensor& pixels) {
  const TIFFField* field = TIFFFindField(tiff, TIFFTAG_GDAL_NODATA, TIFF_ASCII);
  if (field == nullptr) return;
  uint32_t count = 0;
  const char* text = nullptr;
  if (TIFFFieldPassCount(field) != 0) {  // where libtiff does not know the tag
    TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &count, &text);
  } else if (TIFFGetField(tiff, TIFFTAG_GDAL_NODATA, &text) != 0) {
    count = std::strlen(text);
  }
  const double missing = parse_number<double>({text, std::find(text, text + count, '\0')}).value_or(0);
  // Masks often name 0 or 255, which mean something else there.
  if (missing < 0) std::ranges::replace(pixels.span<float>(), static_cast<float>(missing), NAN);
}

void read_samples(const Tiff& tiff, int bits, const Tensor& pixels) {
  if (pixels.dtype() == DType::f32) {
    read_pieces<float>(tiff, bits, pixels, float_samples(tiff).at);
    mark_missing_data(tiff, pixels);
    return;
  }
  dispatch<uint8_t, uint16_t>(pixels.dtype(), [&]<class T>() {
    read_pieces<T>(tiff, bits, pixels, [bits](const uint8_t* row, int64_t at) { return sample_at<T>(row, at, bits); });
  });
}

DType sample_type(const Tiff& tiff) {
  const int bits = tiff.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE);
  if (tiff.tag<uint16_t>(TIFFTAG_SAMPLEFORMAT) != SAMPLEFORMAT_UINT || bits > 16) return DType::f32;
  return bits <= 8 ? DType::u8 : DType::u16;
}

bool has_alpha(const Tiff& tiff) {
  uint16_t count = 0;
  const uint16_t* kinds = nullptr;
  TIFFGetFieldDefaulted(tiff, TIFFTAG_EXTRASAMPLES, &count, &kinds);
  return count > 0 && count < tiff.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL) &&
         kinds[count - 1] != EXTRASAMPLE_UNSPECIFIED;
}

std::vector<Color> palette_of(const Tiff& tiff, int bits) {
  const uint16_t* red = nullptr;
  const uint16_t* green = nullptr;
  const uint16_t* blue = nullptr;
  require(TIFFGetField(tiff, TIFFTAG_COLORMAP, &red, &green, &blue) != 0, "it is a TIFF whose palette is missing");
  const auto high_byte = [](uint16_t level) { return static_cast<uint8_t>(level >> 8); };
  std::vector<Color> palette(size_t{1} << bits);
  for (size_t i = 0; i < palette.size(); ++i) palette[i] = {high_byte(red[i]), high_byte(green[i]), high_byte(blue[i])};
  return palette;
}

void invert(const Tensor& grey, int bits) {
  dispatch<uint8_t, uint16_t>(grey.dtype(), [&]<class T>() {
    for (T& sample : grey.span<T>()) sample = (1 << bits) - 1 - sample;
  });
}

}  // namespace

ImageFile decode_tiff(std::string_view bytes) {
  const Tiff tiff(bytes);
  require_one_page(tiff);
  const DType dtype = sample_type(tiff);
  const int bands = tiff.tag<uint16_t>(TIFFTAG_SAMPLESPERPIXEL);
  const int compression = tiff.tag<uint16_t>(TIFFTAG_COMPRESSION);

  int colors = tiff.tag<uint16_t>(TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  if (colors == PHOTOMETRIC_YCBCR && compression == COMPRESSION_JPEG &&
      tiff.tag<uint16_t>(TIFFTAG_PLANARCONFIG) == PLANARCONFIG_CONTIG) {
    TIFFSetField(tiff, TIFFTAG_JPEGCOLORMODE, JPEGCOLORMODE_RGB);
    colors = PHOTOMETRIC_RGB;
  }
  const bool is_mapped = colors == PHOTOMETRIC_PALETTE || colors == PHOTOMETRIC_MINISWHITE;
  require(
      colors == PHOTOMETRIC_MINISBLACK || colors == PHOTOMETRIC_RGB || (is_mapped && bands == 1 && dtype != DType::f32),
      "it is a TIFF of {} band(s) of {} in a colour space that kerf does not read ({}). Save it as RGB or grey", bands,
      name_of(dtype), colors == PHOTOMETRIC_SEPARATED ? "CMYK" : fmt::format("number {}", colors));

  ImageFile file{.bits = tiff.tag<uint16_t>(TIFFTAG_BITSPERSAMPLE),
                 .has_alpha = has_alpha(tiff),
                 .is_lossy = compression == COMPRESSION_JPEG || compression == COMPRESSION_OJPEG,
                 .orientation = tiff.tag<uint16_t>(TIFFTAG_ORIENTATION, ORIENTATION_TOPLEFT)};
  file.pixels =
      allocate_image(tiff.tag<uint32_t>(TIFFTAG_IMAGELENGTH), tiff.tag<uint32_t>(TIFFTAG_IMAGEWIDTH), bands, dtype);
  read_samples(tiff, file.bits, file.pixels);
  if (colors == PHOTOMETRIC_PALETTE) file.palette = palette_of(tiff, file.bits);
  if (colors == PHOTOMETRIC_MINISWHITE) invert(file.pixels, file.bits);
  return file;
}

}  // namespace kerf
