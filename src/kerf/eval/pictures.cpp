#include "kerf/eval/pictures.h"

#include <algorithm>
#include <cmath>

#include "kerf/data/colors.h"

namespace kerf {
namespace {

constexpr Color kBlack{0, 0, 0};

/// The picture whose pixels, in reading order, are color_at(0), color_at(1) and so on.
template <class ColorAt>
Tensor paint(Size size, ColorAt color_at) {
  const Tensor picture = Tensor::empty({size.height, size.width, 3}, DType::u8);
  uint8_t* const samples = picture.data<uint8_t>();
  for (int64_t pixel = 0; pixel < size.area(); ++pixel) std::ranges::copy(color_at(pixel), samples + 3 * pixel);
  return picture;
}

/// Gives the samples of a pixel.
template <class T>
auto pixels_of(const Tensor& tensor) {
  return [samples = tensor.span<T>(), channels = tensor.nhwc().c](int64_t pixel) {
    return samples.subspan(pixel * channels, channels);
  };
}

Color mix(Color from, Color to, float share) {
  Color mixed;
  for (int channel = 0; channel < 3; ++channel) {
    mixed[channel] = static_cast<uint8_t>(std::lrint(from[channel] + share * (to[channel] - from[channel])));
  }
  return mixed;
}

Color heat_color(float share) {
  constexpr std::array<Color, 4> kRamp{kBlack, {100, 30, 130}, {235, 105, 50}, {255, 245, 170}};
  const float place = std::fmin(share, 1.f) * (kRamp.size() - 1);
  const int below = std::min<int>(place, kRamp.size() - 2);
  return mix(kRamp[below], kRamp[below + 1], place - below);
}

bool is_void(std::span<const uint8_t> labels) { return std::ranges::count(labels, kVoid) == std::ssize(labels); }

Color color_of_labels(std::span<const uint8_t> labels, Labelling labelling) {
  if (!labelling.multilabel || is_void(labels)) return class_colors()[labels[0]];
  Color color = kBlack;
  float present = 0;
  for (int index = 0; index < labelling.classes; ++index) {
    if (labels[index] == 1) color = mix(color, class_color(index, labelling), 1 / ++present);
  }
  return color;
}

template <class T>
std::pair<float, float> displayed_range(std::span<T> samples) {
  if constexpr (std::is_same_v<T, uint8_t>) return {0, 255};
  float low = INFINITY;
  float high = -INFINITY;
  for (const float sample : samples) {
    if (!std::isfinite(sample)) continue;
    low = std::min(low, sample);
    high = std::max(high, sample);
  }
  return {low, high};
}

/// Averaged down, if need be, to at most `most_pixels`.
Tensor shrink(const Tensor& picture, int64_t most_pixels) {
  const Nhwc from = picture.nhwc();
  if (from.pixels() <= most_pixels) return picture;
  const double scale = std::sqrt(static_cast<double>(most_pixels) / from.pixels());
  const Size to{std::max<int>(from.h * scale, 1), std::max<int>(from.w * scale, 1)};
  const auto samples_at = pixels_of<uint8_t>(picture);
  return paint(to, [&](int64_t pixel) {
    const int64_t row = pixel / to.width;
    const int64_t column = pixel % to.width;
    std::array<int64_t, 3> sums{};
    int64_t count = 0;
    for (int64_t y = row * from.h / to.height; y < (row + 1) * from.h / to.height; ++y) {
      for (int64_t x = column * from.w / to.width; x < (column + 1) * from.w / to.width; ++x, ++count) {
        for (int channel = 0; channel < 3; ++channel) sums[channel] += samples_at(y * from.w + x)[channel];
      }
    }
    const auto mean = [&](int channel) { return static_cast<uint8_t>(sums[channel] / count); };
    return Color{mean(0), mean(1), mean(2)};
  });
}

}  // namespace

Tensor as_one_image(const Tensor& maps, int channels) {
  const Nhwc shape = maps.nhwc();
  const Tensor host = maps.to(Device::cpu);
  Tensor joined = Tensor::empty({shape.n * shape.h, shape.w, channels}, DType::f32);
  dispatch_float(maps.dtype(), [&]<class T>() {
    const T* const from = host.data<T>();
    float* const to = joined.data<float>();
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      std::copy_n(from + pixel * shape.c, channels, to + pixel * channels);
    }
  });
  return joined;
}

Color class_color(int class_index, Labelling labelling) {
  return class_colors()[labelling.multilabel ? class_index + 1 : class_index];
}

Tensor draw_image(const Tensor& image) {
  return dispatch<uint8_t, uint16_t, float>(image.dtype(), [&]<class T>() {
    const auto range = displayed_range(image.span<T>());
    const auto level = [&](float sample) {
      const float share = (sample - range.first) / (range.second - range.first);
      return static_cast<uint8_t>(std::isfinite(share) ? std::lrint(255 * share) : 0);
    };
    return paint(image.nhwc().size(), [&, samples_at = pixels_of<T>(image)](int64_t pixel) {
      const std::span samples = samples_at(pixel);
      const int step = samples.size() >= 3 ? 1 : 0;
      return Color{level(samples[0]), level(samples[step]), level(samples[2 * step])};
    });
  });
}

Tensor draw_labels(const Tensor& labels, Labelling labelling) {
  const auto labels_at = pixels_of<uint8_t>(labels);
  return paint(labels.nhwc().size(), [&](int64_t pixel) { return color_of_labels(labels_at(pixel), labelling); });
}

Tensor draw_overlay(const Tensor& image, const Tensor& labels, Labelling labelling) {
  const Tensor picture = draw_image(image);
  const auto samples_at = pixels_of<uint8_t>(picture);
  const auto labels_at = pixels_of<uint8_t>(labels);
  return paint(labels.nhwc().size(), [&](int64_t pixel) {
    const std::span samples = samples_at(pixel);
    const Color tint = color_of_labels(labels_at(pixel), labelling);
    return mix({samples[0], samples[1], samples[2]}, tint, tint == kBlack ? 0 : 0.45f);
  });
}

Tensor draw_errors(const Tensor& predicted, const Tensor& truth) {
  const auto predicted_at = pixels_of<uint8_t>(predicted);
  const auto truth_at = pixels_of<uint8_t>(truth);
  return paint(truth.nhwc().size(), [&](int64_t pixel) {
    if (is_void(truth_at(pixel))) return kVoidColor;
    const auto is_right = [](uint8_t answer, uint8_t label) { return answer == label || label == kVoid; };
    return std::ranges::equal(predicted_at(pixel), truth_at(pixel), is_right) ? kBlack : kErrorColor;
  });
}

Tensor draw_heat(const Tensor& shares, float power) {
  const std::span values = shares.span<float>();
  return paint(shares.nhwc().size(), [&](int64_t pixel) { return heat_color(std::pow(values[pixel], power)); });
}

Tensor draw_heat_over(const Tensor& picture, const Tensor& shares, float power) {
  const auto samples_at = pixels_of<uint8_t>(picture);
  const std::span values = shares.span<float>();
  return paint(shares.nhwc().size(), [&](int64_t pixel) {
    const std::span samples = samples_at(pixel);
    const auto grey = static_cast<uint8_t>((samples[0] + samples[1] + samples[2]) / 3);
    const float share = std::pow(values[pixel], power);
    return mix({grey, grey, grey}, heat_color(share), 0.35f + 0.3f * share);
  });
}

Tensor draw_entropy(const Tensor& entropy, Labelling labelling) {
  const float highest = std::log(std::max(labelling.values(), 2));
  const auto entropies_at = pixels_of<float>(entropy);
  return paint(entropy.nhwc().size(),
               [&](int64_t pixel) { return heat_color(std::ranges::max(entropies_at(pixel)) / highest); });
}

std::string thumbnail(const Tensor& picture) { return encode_jpeg(shrink(picture, 90'000), 80); }

}  // namespace kerf
