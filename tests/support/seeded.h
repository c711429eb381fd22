// Weights, images and labels from a formula that tests/fixtures/seeded.py repeats for PyTorch. A fixture then needs to
// hold only results, and those only as sketches.
#pragma once

#include <cmath>
#include <string_view>

#include "kerf/base/random.h"
#include "kerf/nn/store.h"
#include "kerf/tensor/labels.h"

#include "support/support.h"

namespace kerf::seeded {

/// Values are uniform within `reach` of `centre`.
struct Spread {
  double centre;
  double reach;

  float draw(Random& random) const { return static_cast<float>(centre + reach * (2.0 * random.uniform() - 1)); }
};

/// Keeps signals near unit size and residual branches small, as training does, so that rounding errors do not grow.
inline Spread spread_of(std::string_view name, const Shape& shape) {
  const double fan_in = static_cast<double>(shape.numel()) / static_cast<double>(shape[0]);
  if (shape.rank() == 4) return {0, std::sqrt(6 / fan_in)};
  if (shape.rank() == 3) return {0, 0.5};  // a table of positions
  if (shape.rank() == 2) return {0, std::sqrt(1.5 / fan_in)};
  if (name.ends_with("bn2.weight") || name.ends_with("bn3.weight")) return {0.3, 0.1};
  if (name.ends_with("_bn0.bias") || name.ends_with("_bn1.bias")) return {1, 0.3};  // where SiLU bends less
  if (name.ends_with("weight") || name.ends_with("running_var")) return {1, 0.3};
  return {0, 0.2};
}

/// f32 on the CPU, in PyTorch's shape.
inline Tensor values(std::string_view name, const Shape& shape, uint64_t seed) {
  Random random = Random(seed).fork(name);
  const Spread spread = spread_of(name, shape);
  Tensor tensor = Tensor::empty(shape, DType::f32);
  for (float& value : tensor.span<float>()) value = spread.draw(random);
  return tensor;
}

inline void set_weights(const nn::ParameterStore& store, uint64_t seed) {
  for (const nn::Parameter& parameter : store.all()) {
    parameter.assign(values(parameter.name(), parameter.spec().shape, seed));
  }
}

/// A network's input: three channels of noise around a colour of each image's own, and the padding.
inline Tensor images(int batch, Size size, uint64_t seed, Target target) {
  constexpr int kColors = 3;
  const Nhwc shape{batch, size.height, size.width, kChannelMultiple};
  Random colors = Random(seed).fork("colors");
  Random noise = Random(seed).fork("images");
  Doubles pixels(shape.numel());
  for (int image = 0; image < batch; ++image) {
    for (int channel = 0; channel < kColors; ++channel) {
      const float color = Spread{0, 1}.draw(colors);
      for (int64_t pixel = 0; pixel < size.area(); ++pixel) {
        pixels[shape.offset(image, 0, 0) + pixel * shape.c + channel] = color + Spread{0, 1.5}.draw(noise);
      }
    }
  }
  return from_doubles(pixels, shape, target);
}

/// u8 [batch, height, width, 1]
inline Tensor labels(int batch, Size size, int classes, uint64_t seed, Device device) {
  Random random = Random(seed).fork("labels");
  std::vector<uint8_t> pixels(batch * size.area());
  for (uint8_t& label : pixels) label = random.below(classes);
  return Tensor::from(pixels, {batch, size.height, size.width, 1}, device);
}

/// Deals the values out to a few sums, each with a random sign. The distance between two sketches is, on average, that
/// between all their values, so an error in any one of them shows.
template <class Values>
Doubles sketch(const Values& all, size_t length) {
  Random signs = Random(0).fork("sketch");
  Doubles sums(length);
  size_t next = 0;
  for (const double value : all) {
    sums[next] += value * (2 * signs.below(2) - 1);
    if (++next == length) next = 0;
  }
  return sums;
}

}  // namespace kerf::seeded
