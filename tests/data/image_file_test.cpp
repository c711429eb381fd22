#include "kerf/data/image_file.h"

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <map>
#include <set>

#include <gmock/gmock.h>
#include <jpeglib.h>
#include <png.h>
#include <tiffio.h>
#include <zlib.h>

#include "kerf/base/parallel.h"
#include "kerf/data/dataset.h"
#include "kerf/data/labels/mask_file.h"

#include "support/damage.h"
#include "support/support.h"

namespace kerf {
namespace {

using namespace std::string_literals;
using testing::AllOf;
using testing::DoubleNear;
using testing::ElementsAre;
using testing::HasSubstr;
using testing::Pointwise;
using Bytes = std::vector<uint8_t>;

Tensor noise(const Shape& shape, DType dtype) {
  return random_integers(shape, {Device::cpu, dtype}, 1, 0, dtype == DType::u8 ? 255 : 65535);
}

uint32_t crc_of(const void* bytes, size_t count) { return crc32_z(0, static_cast<const Bytef*>(bytes), count); }

std::string big_endian(uint32_t number) {
  return {static_cast<char>(number >> 24), static_cast<char>(number >> 16), static_cast<char>(number >> 8),
          static_cast<char>(number)};
}

std::string little_endian(std::initializer_list<int32_t> numbers) {
  return {reinterpret_cast<const char*>(numbers.begin()), numbers.size() * sizeof(int32_t)};
}

std::string png_chunk(const std::string& type, const std::string& data) {
  const std::string body = type + data;
  return big_endian(data.size()) + body + big_endian(crc_of(body.data(), body.size()));
}

struct PngHeader {
  uint32_t width;
  uint32_t height;
  char bits;
  char color_type;
};

/// A PNG put together from its specification. Each of the `rows` starts with its filter, 0.
std::string png_of(const PngHeader& header, const Bytes& rows, const std::string& more_chunks = "") {
  std::string packed(compressBound(rows.size()), '\0');
  uLongf size = packed.size();
  compress(reinterpret_cast<Bytef*>(packed.data()), &size, rows.data(), rows.size());
  const std::string fields = big_endian(header.width) + big_endian(header.height) + header.bits + header.color_type;
  return "\x89PNG\r\n\x1a\n" + png_chunk("IHDR", fields + "\0\0\0"s) + more_chunks +
         png_chunk("IDAT", packed.substr(0, size)) + png_chunk("IEND", "");
}

/// An EXIF block with one tag.
std::string exif_of(char orientation) {
  return "MM\0*\0\0\0\x08\0\x01\x01\x12\0\x03\0\0\0\x01\0"s + orientation + "\0\0\0\0\0\0"s;
}

/// An 8-bit BMP of 2x2 pixels, whose palette is black, grey and white. A negative height puts the top row first.
std::string bmp_of(int32_t height) {
  return "BM" + little_endian({74, 0, 66, 40, 2, height, 1 | 8 << 16, 0, 8, 0, 0, 3, 0}) +
         little_endian({0x000000, 0x555555, 0xffffff}) + "\0\x01\0\0\x02\0\0\0"s;
}

std::string cmyk_jpeg_of(const Bytes& stored_inks, J_COLOR_SPACE color_space) {
  jpeg_error_mgr errors{};
  jpeg_compress_struct jpeg{.err = jpeg_std_error(&errors)};
  jpeg_create_compress(&jpeg);
  uint8_t* bytes = nullptr;
  unsigned long count = 0;
  jpeg_mem_dest(&jpeg, &bytes, &count);
  jpeg.image_width = jpeg.image_height = 1;
  jpeg.input_components = 4;
  jpeg.in_color_space = JCS_CMYK;
  jpeg_set_defaults(&jpeg);
  jpeg_set_colorspace(&jpeg, color_space);
  jpeg_set_quality(&jpeg, 100, TRUE);
  jpeg_start_compress(&jpeg, TRUE);
  auto* row = const_cast<JSAMPROW>(stored_inks.data());
  jpeg_write_scanlines(&jpeg, &row, 1);
  jpeg_finish_compress(&jpeg);
  jpeg_destroy_compress(&jpeg);
  const std::string file(reinterpret_cast<char*>(bytes), count);
  std::free(bytes);
  return file;
}

using TiffTags = std::map<ttag_t, int>;

void start_tiff_page(TIFF* tiff, Nhwc size, int bits, TiffTags tags) {
  tags.insert({{TIFFTAG_IMAGEWIDTH, size.w},
               {TIFFTAG_IMAGELENGTH, size.h},
               {TIFFTAG_SAMPLESPERPIXEL, size.c},
               {TIFFTAG_BITSPERSAMPLE, bits},
               {TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK},
               {TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG}});
  for (const auto& [tag, value] : tags) TIFFSetField(tiff, tag, value);
}

/// Writes `pixels` in whichever strips or tiles the tags ask for.
void write_tiff_page(TIFF* tiff, const Tensor& pixels, TiffTags tags) {
  const Nhwc size = pixels.nhwc();
  const int sample_bytes = size_of(pixels.dtype());
  if (pixels.dtype() == DType::f32) tags.emplace(TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  start_tiff_page(tiff, size, 8 * sample_bytes, tags);
  const int bands = tags[TIFFTAG_PLANARCONFIG] == PLANARCONFIG_SEPARATE ? 1 : size.c;
  const bool is_tiled = TIFFIsTiled(tiff) != 0;
  const int width = is_tiled ? tags[TIFFTAG_TILEWIDTH] : size.w;
  const int height = is_tiled ? tags[TIFFTAG_TILELENGTH] : 1;
  for (int band = 0; band < size.c; band += bands) {
    for (int top = 0; top < size.h; top += height) {
      for (int left = 0; left < size.w; left += width) {
        std::vector<std::byte> piece;
        for (int i = 0; i < height * width; ++i) {
          const int64_t at = size.offset(0, (top + i / width) % size.h, (left + i % width) % size.w) + band;
          std::copy_n(pixels.bytes() + at * sample_bytes, bands * sample_bytes, std::back_inserter(piece));
        }
        EXPECT_GT(is_tiled ? TIFFWriteTile(tiff, piece.data(), left, top, 0, band)
                           : TIFFWriteScanline(tiff, piece.data(), top, band),
                  0);
      }
    }
  }
  TIFFWriteDirectory(tiff);
}

class ImageFiles : public testing::Test {
 protected:
  /// The name says nothing of the format.
  ImageFile read(const std::string& bytes, Orientation orientation = Orientation::apply) {
    write_file(path, bytes);
    return read_image_file(path, orientation);
  }
  std::string refusal_of(const std::string& bytes) {
    return error_of([&] { read(bytes); });
  }
  std::string tiff_of(const std::function<void(TIFF*)>& write, const char* mode = "w") {
    TIFF* tiff = TIFFOpen(path.c_str(), mode);
    write(tiff);
    TIFFClose(tiff);
    return read_file(path);
  }
  std::string tiff_of(const Tensor& pixels, const TiffTags& tags = {}, const char* mode = "w") {
    return tiff_of([&](TIFF* tiff) { write_tiff_page(tiff, pixels, tags); }, mode);
  }
  std::string packed_tiff_of(Nhwc size, int bits, Bytes rows, const TiffTags& tags = {}) {
    return tiff_of([&](TIFF* tiff) {
      start_tiff_page(tiff, size, bits, tags);
      TIFFWriteRawStrip(tiff, 0, rows.data(), std::ssize(rows));
    });
  }
  std::vector<std::string> one_of_each_format() {
    const Tensor pixels = noise({9, 7, 3}, DType::u8);
    return {encode_png(pixels), encode_jpeg(pixels, 90), bmp_of(2), tiff_of(pixels)};
  }

  TemporaryFolder folder;
  fs::path path = folder / "photo (1).gif";
};

TEST_F(ImageFiles, AreKnownByExtensionInAnyCase) {
  for (const char* name : {"IMG_1.JPG", "b.Jpeg", "in/c.PNG", "a.b.tif", "d.bmp"}) EXPECT_TRUE(is_image_name(name));
  for (const char* name : {"in/._a.jpg", ".DS_Store", "a.txt", "png", "a.png.part"}) EXPECT_FALSE(is_image_name(name));
}

TEST_F(ImageFiles, OneBitPngKeepsZeroAndOne) {
  const ImageFile file = read(png_of({3, 2, 1, PNG_COLOR_TYPE_GRAY}, {0, 0b1010'0000, 0, 0b0110'0000}));
  EXPECT_THAT(to_doubles(to_picture(file)), ElementsAre(255, 0, 255, 0, 255, 255));
  EXPECT_THAT(to_doubles(file.pixels), ElementsAre(1, 0, 1, 0, 1, 1));
}

TEST_F(ImageFiles, PackedPalettePngKeepsIndicesEvenBeyondItsPalette) {
  const std::string palette = png_chunk("PLTE", "\x01\x02\x03\x04\x05\x06");
  const ImageFile file = read(png_of({3, 1, 4, PNG_COLOR_TYPE_PALETTE}, {0, 0x01, 0xf0}, palette));
  EXPECT_THAT(to_doubles(file.pixels), ElementsAre(0, 1, 15));
  EXPECT_THAT(to_doubles(to_picture(file)), ElementsAre(1, 2, 3, 4, 5, 6, 0, 0, 0));
}

TEST_F(ImageFiles, SixteenBitsKeepTheirDepth) {
  const ImageFile file = read(png_of({2, 1, 16, PNG_COLOR_TYPE_GRAY}, {0, 0x03, 0xe8, 0x03, 0xe9}));
  EXPECT_THAT(to_doubles(to_picture(file)), ElementsAre(1000, 1001));
}

TEST_F(ImageFiles, AMasksColoursUnderTransparentPixelsMeanNothing) {
  const auto mask_values = [&](const Bytes& row) {
    write_file(path, png_of({3, 1, 8, PNG_COLOR_TYPE_GRAY_ALPHA}, row));
    return to_doubles(read_mask_file(path, false).values);
  };
  EXPECT_THAT(mask_values({0, 255, 255, 255, 0, 0, 0}), ElementsAre(255, 0, 0));
  EXPECT_THAT(mask_values({0, 0, 255, 255, 0, 255, 0}), ElementsAre(255, 0, 0));
  EXPECT_THAT(mask_values({0, 2, 255, 0, 0, 0, 0}), ElementsAre(2, 0, 0));
  EXPECT_THAT(mask_values({0, 2, 0, 1, 0, 0, 0}), ElementsAre(2, 1, 0));  // the channel is unused
}

TEST_F(ImageFiles, AlphaIsDroppedAndGreyRepeated) {
  const Tensor grey = to_picture(read(png_of({2, 1, 8, PNG_COLOR_TYPE_GRAY_ALPHA}, {0, 7, 255, 9, 0})));
  EXPECT_THAT(to_doubles(with_channels(grey, 3, path)), ElementsAre(7, 7, 7, 9, 9, 9));
  const Tensor color = to_picture(read(png_of({2, 1, 8, PNG_COLOR_TYPE_RGBA}, {0, 1, 2, 3, 255, 4, 5, 6, 255})));
  EXPECT_THAT(to_doubles(color), ElementsAre(1, 2, 3, 4, 5, 6));
  EXPECT_THAT(error_of([&] { with_channels(color, 7, path); }), HasSubstr("photo (1).gif has 3 channel(s), but 7"));
}

TEST_F(ImageFiles, EncodedPngsReadBackTheSame) {
  for (const DType dtype : {DType::u8, DType::u16}) {
    for (const int channels : {1, 3}) {
      const Tensor pixels = noise({5, 9, channels}, dtype);
      const Tensor again = read(encode_png(pixels)).pixels;
      EXPECT_EQ(again.shape(), pixels.shape());
      EXPECT_EQ(to_doubles(again), to_doubles(pixels));
    }
  }
  const std::vector<Color> palette = {{0, 0, 0}, {128, 0, 7}};
  const ImageFile mask = read(encode_png(Tensor::from(Bytes{0, 1, 255}, {1, 3, 1}), palette));
  EXPECT_THAT(to_doubles(mask.pixels), ElementsAre(0, 1, 255));
  EXPECT_EQ(mask.palette[1], palette[1]);
}

TEST_F(ImageFiles, AnUprightImagePairsWithItsOneBitMask) {
  const TemporaryFolder data;
  write_file(data / "a.png", png_of({3, 2, 8, 0}, {0, 1, 2, 3, 0, 4, 5, 6}, png_chunk("eXIf", exif_of(6))));
  write_file(data / "a_mask.png", png_of({2, 3, 1, 0}, {0, 0x80, 0, 0, 0, 0x40}));
  EXPECT_THAT(to_doubles(Dataset::open(data.path()).mask(0)), ElementsAre(1, 0, 0, 0, 0, 1));
  write_file(data / "a_mask.png", png_of({3, 2, 1, 0}, {0, 0x80, 0, 0}));
  EXPECT_THAT(error_of([&] { Dataset::open(data.path()); }),
              AllOf(HasSubstr("orientation 6"), HasSubstr("--ignore-exif")));
  EXPECT_THAT(to_doubles(Dataset::open(data.path(), {.ignore_exif = true}).image(0)), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_F(ImageFiles, GapsInAFloatImageAreFilledAndVoid) {
  const TemporaryFolder data;
  write_file(data / "a.tif", tiff_of(Tensor::from(std::vector<float>{1, NAN, 3}, {1, 3, 1})));
  write_file(data / "a_mask.png", png_of({3, 1, 8, 0}, {0, 0, 1, 1}));
  const Dataset set = Dataset::open(data.path());
  EXPECT_THAT(to_doubles(set.image(0)), ElementsAre(1, 2, 3));
  EXPECT_THAT(to_doubles(set.mask(0)), ElementsAre(0, 255, 1));
  EXPECT_THAT(set.warnings(), testing::Contains(HasSubstr("a.tif has 1 NaN")));
}

TEST_F(ImageFiles, AlphaIsAChannelOnRequestAndMayHoldAMask) {
  const TemporaryFolder data;
  write_file(data / "a.png", png_of({2, 1, 8, 4}, {0, 10, 20, 30, 40}));
  write_file(data / "a_mask.png", png_of({2, 1, 8, 4}, {0, 0, 0, 0, 255}));
  EXPECT_THAT(to_doubles(Dataset::open(data.path()).image(0)), ElementsAre(10, 30));
  EXPECT_THAT(to_doubles(Dataset::open(data.path(), {.alpha = true}).image(0)), ElementsAre(10, 20, 30, 40));
  EXPECT_THAT(to_doubles(Dataset::open(data.path()).mask(0)), ElementsAre(0, 1));
}

TEST_F(ImageFiles, EveryOrientationIsTurnedUpright) {
  // How the upright image "1 2 3 / 4 5 6" is stored under orientations 1 to 8, from the EXIF standard.
  const std::vector<Bytes> stored = {{0, 1, 2, 3, 0, 4, 5, 6},    {0, 3, 2, 1, 0, 6, 5, 4},
                                     {0, 6, 5, 4, 0, 3, 2, 1},    {0, 4, 5, 6, 0, 1, 2, 3},
                                     {0, 1, 4, 0, 2, 5, 0, 3, 6}, {0, 3, 6, 0, 2, 5, 0, 1, 4},
                                     {0, 6, 3, 0, 5, 2, 0, 4, 1}, {0, 4, 1, 0, 5, 2, 0, 6, 3}};
  for (char orientation = 1; orientation <= 8; ++orientation) {
    const PngHeader header = orientation < 5 ? PngHeader{3, 2, 8, 0} : PngHeader{2, 3, 8, 0};
    const Tensor upright =
        read(png_of(header, stored[orientation - 1], png_chunk("eXIf", exif_of(orientation)))).pixels;
    EXPECT_EQ(upright.shape(), Shape({2, 3, 1}));
    EXPECT_THAT(to_doubles(upright), ElementsAre(1, 2, 3, 4, 5, 6)) << int{orientation};
  }
}

TEST_F(ImageFiles, JpegAndTiffOrientationCanBeIgnored) {
  const Tensor pixels = noise({40, 60, 3}, DType::u8);
  const std::string jpeg = encode_jpeg(pixels, 90).insert(2, "\xff\xe1\0\x22"s + "Exif\0\0"s + exif_of(6));
  for (const std::string& bytes : {jpeg, tiff_of(pixels, {{TIFFTAG_ORIENTATION, 6}})}) {
    EXPECT_EQ(read(bytes).pixels.shape(), Shape({60, 40, 3}));
    const ImageFile stored = read(bytes, Orientation::ignore);
    EXPECT_EQ(stored.pixels.shape(), Shape({40, 60, 3}));
    EXPECT_EQ(stored.orientation, 6);
  }
}

TEST_F(ImageFiles, CmykJpegBecomesRgb) {
  for (const J_COLOR_SPACE space : {JCS_CMYK, JCS_YCCK}) {
    const ImageFile white = read(cmyk_jpeg_of({255, 255, 255, 255}, space));
    EXPECT_THAT(to_doubles(white.pixels), ElementsAre(255, 255, 255));
    EXPECT_TRUE(white.is_lossy);
    const ImageFile dark_red = read(cmyk_jpeg_of({255, 0, 0, 128}, space));
    EXPECT_THAT(to_doubles(dark_red.pixels), Pointwise(DoubleNear(1), {128, 0, 0}));
  }
}

TEST_F(ImageFiles, BmpGivesItsColoursInEitherRowOrder) {
  EXPECT_THAT(to_doubles(read(bmp_of(2)).pixels), ElementsAre(255, 255, 255, 0, 0, 0, 0, 0, 0, 85, 85, 85));
  EXPECT_THAT(to_doubles(read(bmp_of(-2)).pixels), ElementsAre(0, 0, 0, 85, 85, 85, 255, 255, 255, 0, 0, 0));
}

TEST_F(ImageFiles, TiffKeepsEveryBandInEveryLayout) {
  const TiffTags strips = {{TIFFTAG_ROWSPERSTRIP, 8}, {TIFFTAG_COMPRESSION, COMPRESSION_LZW}};
  const TiffTags tiles = {{TIFFTAG_TILEWIDTH, 16}, {TIFFTAG_TILELENGTH, 32}};
  for (const DType dtype : {DType::u8, DType::u16, DType::f32}) {
    const Tensor pixels = noise({35, 21, 7}, dtype);
    for (TiffTags tags : {strips, tiles}) {
      for (const int planes : {PLANARCONFIG_CONTIG, PLANARCONFIG_SEPARATE}) {
        tags[TIFFTAG_PLANARCONFIG] = planes;
        for (const char* mode : {"wl", "wb", "w8"}) {  // little-endian, big-endian, BigTIFF
          const Tensor picture = to_picture(read(tiff_of(pixels, tags, mode)));
          EXPECT_EQ(picture.dtype(), dtype);
          EXPECT_EQ(picture.shape(), pixels.shape());
          EXPECT_EQ(to_doubles(picture), to_doubles(pixels));
        }
      }
    }
  }
}

TEST_F(ImageFiles, ATiffThatListsTooFewStripsIsRefused) {
  const Tensor pixels = Tensor::zeros({6, 4, 1}, DType::u8);
  std::string bytes = tiff_of(pixels, {{TIFFTAG_ROWSPERSTRIP, 2}}, "wl");
  const size_t height = bytes.find(std::string("\1\1\3\0\1\0\0\0\6", 9));  // the tag, one short, and its value
  ASSERT_NE(height, std::string::npos);
  bytes[height + 8] = 60;
  EXPECT_THAT(refusal_of(bytes), HasSubstr("without pixels for row 6"));
}

TEST_F(ImageFiles, APngMayBeLongerThanAMillionPixels) {
  const Tensor pixels = Tensor::zeros({1, 1'000'001, 1}, DType::u8);
  EXPECT_EQ(read(encode_png(pixels)).pixels.shape(), pixels.shape());
}

TEST_F(ImageFiles, TiffUnpacksBitsAndInvertsMinIsWhite) {
  const TiffTags white = {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISWHITE}};
  const Bytes rows = {0b1010'0000, 0b0110'0000};
  EXPECT_THAT(to_doubles(read(packed_tiff_of({1, 2, 3, 1}, 1, rows)).pixels), ElementsAre(1, 0, 1, 0, 1, 1));
  EXPECT_THAT(to_doubles(read(packed_tiff_of({1, 2, 3, 1}, 1, rows, white)).pixels), ElementsAre(0, 1, 0, 1, 0, 0));
  EXPECT_THAT(to_doubles(read(packed_tiff_of({1, 1, 2, 1}, 8, {0, 55}, white)).pixels), ElementsAre(255, 200));
  EXPECT_THAT(to_doubles(read(packed_tiff_of({1, 1, 2, 1}, 12, {0x3e, 0x8f, 0xff})).pixels), ElementsAre(1000, 4095));
}

TEST_F(ImageFiles, TiffPaletteKeepsIndices) {
  const ImageFile file = read(tiff_of([](TIFF* tiff) {
    start_tiff_page(tiff, {1, 1, 2, 1}, 1, {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_PALETTE}});
    const uint16_t levels[3][2] = {{0xffff, 0x0101}, {0x8080, 0x0202}, {0, 0x0303}};
    TIFFSetField(tiff, TIFFTAG_COLORMAP, levels[0], levels[1], levels[2]);
    TIFFWriteEncodedStrip(tiff, 0, Bytes{0b0100'0000}.data(), 1);
  }));
  EXPECT_THAT(to_doubles(file.pixels), ElementsAre(0, 1));
  EXPECT_THAT(to_doubles(to_picture(file)), ElementsAre(255, 128, 0, 1, 2, 3));
}

TEST_F(ImageFiles, TiffDropsAFourthBandOnlyIfItIsAlpha) {
  for (const uint16_t kind : {EXTRASAMPLE_UNASSALPHA, EXTRASAMPLE_UNSPECIFIED}) {
    const ImageFile file = read(tiff_of([&](TIFF* tiff) {
      start_tiff_page(tiff, {1, 1, 1, 4}, 8, {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_RGB}});
      TIFFSetField(tiff, TIFFTAG_EXTRASAMPLES, 1, &kind);
      TIFFWriteEncodedStrip(tiff, 0, Bytes{1, 2, 3, 4}.data(), 4);
    }));
    EXPECT_EQ(to_picture(file).nhwc().c, kind == EXTRASAMPLE_UNASSALPHA ? 3 : 4);
  }
}

TEST_F(ImageFiles, SignedAndWideTiffSamplesKeepTheirValues) {
  const auto row_of = [&]<class T>(std::vector<T> samples, int format) {
    const auto* bytes = reinterpret_cast<const uint8_t*>(samples.data());
    return packed_tiff_of({1, 1, 2, 1}, 8 * sizeof(T), {bytes, bytes + 2 * sizeof(T)},
                          {{TIFFTAG_SAMPLEFORMAT, format}});
  };
  const auto values = [&](const std::string& file) { return to_doubles(read(file).pixels); };
  EXPECT_THAT(values(row_of(std::vector<int8_t>{-3, 100}, SAMPLEFORMAT_INT)), ElementsAre(-3, 100));
  EXPECT_THAT(values(row_of(std::vector<int16_t>{-1024, 3071}, SAMPLEFORMAT_INT)), ElementsAre(-1024, 3071));
  EXPECT_THAT(values(row_of(std::vector<uint32_t>{1, 70000}, SAMPLEFORMAT_UINT)), ElementsAre(1, 70000));
  EXPECT_THAT(values(row_of(std::vector<double>{0.5, -2}, SAMPLEFORMAT_IEEEFP)), ElementsAre(0.5, -2));

  row_of(std::vector<int64_t>{0, 300}, SAMPLEFORMAT_INT);
  EXPECT_THAT(to_doubles(read_mask_file(path, false).values), ElementsAre(0, 300));
  row_of(std::vector<int32_t>{-1, 2}, SAMPLEFORMAT_INT);
  EXPECT_THAT(error_of([&] { read_mask_file(path, false); }), HasSubstr("holds the value -1"));
}

TEST_F(ImageFiles, ATiffsNoDataValueIsAGap) {
  const std::string file = tiff_of([](TIFF* tiff) {
    static char name[] = "GDALNoDataValue";
    const TIFFFieldInfo field{TIFFTAG_GDAL_NODATA, -1, -1, TIFF_ASCII, FIELD_CUSTOM, 1, 0, name};
    TIFFMergeFieldInfo(tiff, &field, 1);
    TIFFSetField(tiff, TIFFTAG_GDAL_NODATA, "-9999");
    write_tiff_page(tiff, Tensor::from(std::vector<float>{-9999, -12}, {1, 2, 1}), {});
  });
  EXPECT_THAT(to_doubles(read(file).pixels), ElementsAre(testing::IsNan(), -12));
}

TEST_F(ImageFiles, TiffSkipsOverviewsButNamesWhatItCannotRead) {
  const Tensor pixels = noise({4, 4, 4}, DType::u16);
  const auto two_pages = [&](int second_kind) {
    return tiff_of([&](TIFF* tiff) {
      write_tiff_page(tiff, pixels, {});
      write_tiff_page(tiff, noise({2, 2, 4}, DType::u16), {{TIFFTAG_SUBFILETYPE, second_kind}});
    });
  };
  EXPECT_EQ(to_doubles(read(two_pages(FILETYPE_REDUCEDIMAGE)).pixels), to_doubles(pixels));
  EXPECT_THAT(refusal_of(two_pages(FILETYPE_PAGE)), HasSubstr("2 pages"));
  EXPECT_THAT(refusal_of(tiff_of(pixels, {{TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP}})),
              HasSubstr("4 band(s) of 16-bit float"));
  EXPECT_THAT(refusal_of(tiff_of(pixels, {{TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_SEPARATED}})), HasSubstr("CMYK"));
}

TEST_F(ImageFiles, ACutFileIsRefusedByNameOrLosesNoPixel) {
  EXPECT_THAT(refusal_of(""), AllOf(HasSubstr("photo (1).gif"), HasSubstr("empty")));
  EXPECT_THAT(refusal_of("GIF89a"), HasSubstr("not a PNG, JPEG, BMP or TIFF"));
  for (const std::string& whole : one_of_each_format()) {
    const Doubles pixels = to_doubles(read(whole).pixels);
    for (size_t size = 0; size < whole.size(); ++size) {
      const std::string message = error_of([&] { EXPECT_EQ(to_doubles(read(whole.substr(0, size)).pixels), pixels); });
      if (message != "no error") {
        EXPECT_THAT(message, HasSubstr("photo (1).gif"));
      }
    }
  }
}

TEST_F(ImageFiles, AnAlteredFileIsReadOrRefusedByName) {
  for (const std::string& whole : one_of_each_format()) {
    for (int seed = 0; seed < 300; ++seed) {
      EXPECT_THAT(refusal_of(damaged(whole, seed)), testing::AnyOf("no error", HasSubstr("photo (1).gif")));
    }
  }
}

TEST_F(ImageFiles, OversizedImagesAreRefusedFromTheirHeader) {
  EXPECT_THAT(refusal_of(png_of({40'000, 30'000, 8, PNG_COLOR_TYPE_GRAY}, {0})), HasSubstr("40000x30000 pixels"));
  EXPECT_THAT(refusal_of(bmp_of(1 << 23).replace(18, 4, little_endian({999}))), HasSubstr("999x8388608 pixels"));
  const std::string bands = packed_tiff_of({1, 20'000, 20'000, 99}, 16, {0}, {{TIFFTAG_COMPRESSION, COMPRESSION_LZW}});
  EXPECT_THAT(refusal_of(bands), HasSubstr("99 bands take 73 GiB"));
}

TEST_F(ImageFiles, TwentyThousandPixelsSquareAreWithinTheLimits) {
  Bytes rows(20'000 * (1 + 20'000 / 8));
  rows.back() = 1;
  const Tensor pixels = read(png_of({20'000, 20'000, 1, PNG_COLOR_TYPE_GRAY}, rows)).pixels;
  EXPECT_EQ(pixels.shape(), Shape({20'000, 20'000, 1}));
  EXPECT_THAT(pixels.span<uint8_t>().last(2), ElementsAre(0, 1));
}

std::map<std::string, uint32_t> expected_checksums() {
  std::map<std::string, uint32_t> checksums;
  std::ifstream lines(fixture("image_checksums.txt"));
  for (std::string name; lines >> name;) lines >> checksums[name];
  return checksums;
}

uint32_t checksum_of(const fs::path& image) {
  const Tensor picture = to_picture(read_image_file(image));
  return crc_of(picture.bytes(), picture.byte_count());
}

std::vector<fs::path> images_under(const fs::path& folder) {
  std::set<fs::path> images;
  for (const fs::directory_entry& entry : fs::recursive_directory_iterator(folder)) {
    if (is_image_name(entry.path())) images.insert(entry.path());
  }
  return {images.begin(), images.end()};
}

TEST(RealImages, SamplesOfEachFormatHaveOtherReadersPixels) {
  KERF_REAL_DATA(formats, "formats");
  const std::map<std::string, uint32_t> expected = expected_checksums();
  const std::vector<fs::path> images = images_under(formats);
  ASSERT_EQ(images.size(), 55);
  for (const fs::path& image : images) {
    EXPECT_EQ(checksum_of(image), expected.at("formats" / image.lexically_relative(formats))) << image;
  }
}

TEST(RealImages, KolektorMasksHavePillowsPixels) {
  const std::string name = "kolektorsdd/masks_bmp.tar.xz";
  KERF_REAL_DATA(archive, name);
  const TemporaryFolder folder;
  fs::create_symlink(fs::absolute(archive), folder / "masks");
  // NOLINTNEXTLINE(bugprone-command-processor): the command holds only the temporary folder's name
  ASSERT_EQ(std::system(fmt::format("cd '{}' && tar -xJf masks", folder.path()).c_str()), 0);
  const std::vector<fs::path> masks = images_under(folder.path());
  std::vector<uint32_t> checksums(masks.size());
  parallel_tasks(std::ssize(masks), [&](int64_t i) { checksums[i] = checksum_of(masks[i]); });
  EXPECT_EQ(crc_of(checksums.data(), checksums.size() * sizeof(uint32_t)), expected_checksums().at(name));
}

}  // namespace
}  // namespace kerf
