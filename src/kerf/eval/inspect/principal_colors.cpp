// The principal components come from power iteration on a sample of the pixels, which needs no covariance matrix.
#include "kerf/eval/inspect/principal_colors.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/base/random.h"

namespace kerf {
namespace {

using Features = std::vector<double>;

constexpr int kSampledPixels = 512;
constexpr int kPowerIterations = 8;

double dot_product(const Features& a, const Features& b) {
  return std::inner_product(a.data(), a.data() + a.size(), b.data(), 0.0);
}

void add_multiple(Features& sum, double factor, const Features& term) {
  for (size_t c = 0; c < sum.size(); ++c) sum[c] += factor * term[c];
}

Features centred_pixel(const Tensor& map, int64_t pixel, const Features& mean) {
  const float* const values = map.data<float>() + pixel * mean.size();
  Features centred(values, values + mean.size());
  add_multiple(centred, -1, mean);
  return centred;
}

std::vector<Features> sample_pixels(const Tensor& map, const Features& mean) {
  std::vector<int> pixels(map.nhwc().pixels());
  std::iota(pixels.begin(), pixels.end(), 0);
  Random(0).shuffle(pixels);
  pixels.resize(std::min<size_t>(pixels.size(), kSampledPixels));
  std::vector<Features> sample;
  sample.reserve(pixels.size());
  for (const int pixel : pixels) sample.push_back(centred_pixel(map, pixel, mean));
  return sample;
}

/// Of unit length, or zero if nothing varies.
Features widest_direction(const std::vector<Features>& sample) {
  Features direction = std::ranges::max(sample, {}, [](const Features& pixel) { return dot_product(pixel, pixel); });
  for (int iteration = 0; iteration < kPowerIterations; ++iteration) {
    Features next(direction.size());
    for (const Features& pixel : sample) add_multiple(next, dot_product(pixel, direction), pixel);
    const double length = std::sqrt(dot_product(next, next));
    for (double& value : next) value = length > 0 ? value / length : 0;
    direction = std::move(next);
  }
  return direction;
}

/// Takes a direction out of the sample, and gives the deviation that the sample had along it.
double remove_direction(std::vector<Features>& sample, const Features& direction) {
  double squares = 0;
  for (Features& pixel : sample) {
    const double distance = dot_product(pixel, direction);
    add_multiple(pixel, -distance, direction);
    squares += distance * distance;
  }
  return std::sqrt(squares / sample.size());
}

}  // namespace

Tensor principal_colors(const Tensor& map, const std::vector<double>& mean) {
  constexpr double kLeastShareOfWidest = 1e-3;  // a narrower spread is rounding, and stays grey
  const Nhwc shape = map.nhwc();
  const float* const values = map.data<float>();
  Tensor picture = Tensor::empty({shape.h, shape.w, 3}, DType::u8);
  uint8_t* const levels = picture.data<uint8_t>();

  std::vector<Features> sample = sample_pixels(map, mean);
  double widest = 0;
  for (int color = 0; color < 3; ++color) {
    const Features direction = widest_direction(sample);
    const double deviation = remove_direction(sample, direction);
    widest = std::max(widest, deviation);
    const double gain = deviation > kLeastShareOfWidest * widest ? 0.6 / deviation : 0;
    const double centre = dot_product(mean, direction);
    for (int64_t pixel = 0; pixel < shape.pixels(); ++pixel) {
      const double distance =
          std::inner_product(direction.data(), direction.data() + shape.c, values + pixel * shape.c, -centre);
      levels[3 * pixel + color] = std::lrint(127.5 * (1 + std::tanh(gain * distance)));
    }
  }
  return picture;
}

}  // namespace kerf
