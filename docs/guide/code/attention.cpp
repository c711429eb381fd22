#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/autograd/token_ops.h"

#include "chapter.h"
#include "steel.h"

namespace kerf::guide {
namespace {

constexpr int kHeadWidth = 32;

/// A vector for each pixel, whose angle is its brightness. So the product of two is largest where they look alike.
Tensor brightness_tokens(const Tensor& image, float length) {
  Tensor tokens = Tensor::zeros(image.shape().with(-1, kHeadWidth), DType::f32);
  for (int pixel = 0; pixel < image.numel(); ++pixel) {
    const float angle = std::numbers::pi_v<float> * image.span<uint8_t>()[pixel] / 255;
    tokens.span<float>()[pixel * kHeadWidth] = length * std::cos(angle);
    tokens.span<float>()[pixel * kHeadWidth + 1] = length * std::sin(angle);
  }
  return tokens;
}

/// One query's row of P. The kernel never stores P, but dV = P^T dO gives a row of it back.
Plane weights_of(int query, const Tensor& queries, const Var& keys) {
  const Var keys_and_values =
      Var::with_gradient(resize_concat({keys, keys}, keys.size(), Interpolation::nearest).value());
  const Tensor d_out = Tensor::zeros(queries.shape(), DType::f32);
  d_out.span<float>()[query * kHeadWidth] = 1;
  Tape tape;
  tape.backward(attention(queries, keys_and_values, /*heads=*/1), d_out);
  return Plane::of(keys_and_values.gradient()->tensor(), /*channel=*/kHeadWidth);
}

/// How many keys would give the same entropy, if they had equal weights.
double keys_in_effect(const Plane& weights) {
  double entropy = 0;
  for (const float weight : weights.values) entropy -= weight > 0 ? weight * std::log(weight) : 0;
  return std::exp(entropy);
}

Figure run_attention(const Knobs& knobs) {
  const Tensor image = Steel::held_out().images.slice(0, 1);
  const Tensor tokens = brightness_tokens(image, knobs.at("length"));
  const std::span<uint8_t> greys = image.span<uint8_t>();
  const int darkest = std::ranges::min_element(greys) - greys.begin();
  const int brightest = std::ranges::max_element(greys) - greys.begin();

  Figure figure;
  add_image(figure, "image", image);
  for (const int reduction : {1, 4}) {
    const Var keys = average_pool(tokens, /*bins=*/kSteelSize.height / reduction);
    const Plane dark = weights_of(darkest, tokens, keys);
    const Plane bright = weights_of(brightest, tokens, keys);
    fmt::print("R = {}: {} queries x {} keys; the darkest pixel heeds {:.0f} of them, and the brightest {:.0f}\n",
               reduction, image.numel(), keys.size().area(), keys_in_effect(dark), keys_in_effect(bright));
    figure.add_heat(fmt::format("darkest pixel, R = {}", reduction), dark);
    figure.add_heat(fmt::format("brightest pixel, R = {}", reduction), bright);
  }
  return figure;
}

}  // namespace

Chapter attention_chapter() { return {"attention", run_attention, {{.name = "length", .usual = 12, .most = 100}}}; }

}  // namespace kerf::guide
