#include "kerf/data/image_format.h"

#include <algorithm>
#include <cmath>
#include <map>

#include "kerf/base/error.h"
#include "kerf/data/image_file.h"

namespace kerf {
namespace {

constexpr int kWidening = 257;  // takes 255 to 65535

/// Grey fits among colour, and 8 bits among 16.
std::pair<int, bool> family_of(const ImageSummary& image) {
  return {image.mean.size() == 1 ? 3 : image.mean.size(), image.dtype == DType::f32};
}

std::string describe(const ImageSummary& image) {
  return fmt::format("{} of {}", count_of(std::ssize(image.mean), "band"), name_of(image.dtype));
}

void pool_moments(const std::vector<const ImageSummary*>& images, ImageFormat& format) {
  for (int channel = 0; channel < format.channels; ++channel) {
    double pixels = 0;
    double mean = 0;
    double squares = 0;  // of the distances from the mean
    for (const ImageSummary* image : images) {
      const size_t own = std::min<size_t>(channel, image->mean.size() - 1);
      const double scale = image->dtype == format.dtype ? 1 : kWidening;
      const double shift = scale * image->mean[own] - mean;
      const double weight = image->pixels / (pixels + image->pixels);
      squares += scale * scale * image->variance[own] * image->pixels + shift * shift * pixels * weight;
      mean += shift * weight;
      pixels += image->pixels;
    }
    format.mean.push_back(mean);
    format.deviation.push_back(std::sqrt(squares / pixels));
  }
}

template <class Sum>
struct ColumnSums {
  std::vector<Sum> sums;
  std::vector<Sum> squares;
};

/// Of an image laid out in rows of a few pixels, which a CPU takes in vectors. Each value is less the first pixel's,
/// which keeps the squares small where the mean is large.
template <class T, class Sum = std::conditional_t<sizeof(T) == 1, int32_t, double>>
ColumnSums<Sum> sum_columns(std::span<T> values, int channels) {
  constexpr size_t kMostRows = 1 << 15;  // whose squares of bytes fit in 31 bits
  const size_t pixels_per_row = std::max<size_t>(64, values.size() / channels / kMostRows + 1);
  const size_t width = std::min(pixels_per_row * channels, values.size());
  std::vector<Sum> origins(width);
  for (size_t column = 0; column < width; ++column) origins[column] = values[column % channels];
  ColumnSums<Sum> result{std::vector<Sum>(width), std::vector<Sum>(width)};
  for (size_t first = 0; first < values.size(); first += width) {
    const std::span<T> row = values.subspan(first, std::min(width, values.size() - first));
#pragma omp simd
    for (size_t column = 0; column < row.size(); ++column) {
      const Sum value = row[column] - origins[column];
      result.sums[column] += value;
      result.squares[column] += value * value;
    }
  }
  return result;
}

}  // namespace

ImageSummary summarise_image(const Tensor& picture, const fs::path& path) {
  const Nhwc shape = picture.nhwc();
  ImageSummary summary{.path = path, .dtype = picture.dtype(), .pixels = shape.pixels()};
  dispatch<uint8_t, uint16_t, float>(picture.dtype(), [&]<class T>() {
    const auto columns = sum_columns(picture.span<T>(), shape.c);
    for (int channel = 0; channel < shape.c; ++channel) {
      double sum = 0;
      double squares = 0;
      for (size_t column = channel; column < columns.sums.size(); column += shape.c) {
        sum += columns.sums[column];
        squares += columns.squares[column];
      }
      const double mean = sum / summary.pixels;
      summary.mean.push_back(picture.data<T>()[channel] + mean);
      summary.variance.push_back(std::max(0.0, squares / summary.pixels - mean * mean));
    }
  });
  return summary;
}

uint64_t digest_of_picture(const Tensor& pixels) {
  const std::string_view bytes(reinterpret_cast<const char*>(pixels.bytes()), pixels.byte_count());
  return std::hash<std::string_view>()(bytes) + pixels.shape()[0];
}

ImageFormat common_format(std::span<const ImageSummary> images, Findings& findings) {
  if (images.empty()) return {};
  std::map<std::pair<int, bool>, std::vector<const ImageSummary*>> families;
  for (const ImageSummary& image : images) families[family_of(image)].push_back(&image);
  const auto& most =
      std::ranges::max_element(families, {}, [](const auto& family) { return family.second.size(); })->second;

  ImageFormat format{.dtype = most.front()->dtype};
  for (const ImageSummary& image : images) {
    if (family_of(image) != family_of(*most.front())) {
      findings.problem("{} has {}, but {} has {}. Give all images the same bands and type", image.path, describe(image),
                       most.front()->path, describe(*most.front()));
      continue;
    }
    format.channels = std::max(format.channels, static_cast<int>(image.mean.size()));
    if (image.dtype == DType::u16) format.dtype = DType::u16;
  }
  const int64_t widened = std::ranges::count_if(most, [&](auto* image) { return image->dtype != format.dtype; });
  if (widened > 0) findings.warn("{} of 8 bits among others of 16: 255 becomes 65535", count_of(widened, "image"));
  pool_moments(most, format);
  return format;
}

double value_range(const ImageFormat& format) {
  return format.dtype == DType::u8 ? 255 : 4 * std::ranges::min(format.deviation);
}

Tensor to_format(const Tensor& picture, const ImageFormat& format, const fs::path& path) {
  const bool can_widen = picture.dtype() == DType::u8 && format.dtype == DType::u16;
  require(picture.dtype() == format.dtype || can_widen,
          "{} holds samples of {}, but the model was trained on {}, whose range differs. Convert it as the training "
          "images were",
          path, name_of(picture.dtype()), name_of(format.dtype));
  Tensor fitted = with_channels(picture, format.channels, path);
  if (fitted.dtype() == format.dtype) return fitted;
  Tensor wide = Tensor::empty(fitted.shape(), format.dtype);
  std::ranges::transform(fitted.span<uint8_t>(), wide.data<uint16_t>(),
                         [](uint8_t value) { return value * kWidening; });
  return wide;
}

}  // namespace kerf
