#include "kerf/kernels/augment/views.h"

#include <algorithm>
#include <cmath>

#include <gmock/gmock.h>

#include "kerf/tensor/labels.h"

#include "support/support.h"

namespace kerf::kernels {
namespace {

// A mean of 100 and a deviation of 50.
Tensor normalization_for(int channels, Device device) {
  const int padded = round_up(channels, kChannelMultiple);
  std::vector<float> table(2 * padded);
  std::fill_n(table.begin(), channels, 100);
  std::fill_n(table.begin() + padded, channels, 0.02f);
  return Tensor::from(table, device);
}

double tent(ViewAxis axis, int output, int source) {
  const double centre = axis.origin + (output + 0.5) * axis.step;
  return std::max(0.0, 1 - std::abs(source + 0.5 - centre) / std::max(1.f, std::abs(axis.step)));
}

double blended(const Doubles& image, const View& view, int channels, int y, int x, int c) {
  double sum = 0;
  double weights = 0;
  for (int pixel = 0; pixel < view.size.area(); ++pixel) {
    const double weight = tent(view.y, y, pixel / view.size.width) * tent(view.x, x, pixel % view.size.width);
    sum += weight * image[pixel * channels + c];
    weights += weight;
  }
  return sum / weights;
}

KERF_TEST_ON_ALL_TARGETS(Views);

TEST_P(Views, MatchTheirDefinition) {
  constexpr Size kSource{13, 17};
  constexpr int kPlanes = 2;
  for (const PixelFormat format :
       {PixelFormat{3, DType::u8}, PixelFormat{1, DType::u16}, PixelFormat{11, DType::f32}}) {
    const Tensor image = random_integers({13, 17, format.channels}, {device(), format.dtype}, 1, 0, 255);
    const Tensor mask = random_integers({13, 17, kPlanes}, {device(), DType::u8}, 2, 0, 9);
    const Doubles pixels = to_doubles(image);
    const Doubles classes = to_doubles(mask);
    std::vector<View> views{{.y = {2, 1}, .x = {3, 1}},
                            {.y = {-2.3f, 0.7f}, .x = {19.1f, -0.9f}, .contrast = 1.3f, .brightness = -30},
                            {.y = {14.2f, -2.1f}, .x = {-1.4f, 1.7f}}};
    for (View& view : views) {
      view.image = image.bytes();
      view.mask = mask.data<uint8_t>();
      view.size = kSource;
    }
    const Tensor listed = Tensor::empty({3, sizeof(View)}, DType::u8, device());
    listed.upload(std::as_bytes(std::span(views)));
    const Nhwc shape{3, 9, 11, round_up(format.channels, kChannelMultiple)};
    const Tensor input = poisoned(shape, GetParam());
    const Tensor labels = Tensor::zeros({3, 9, 11, kPlanes}, DType::u8, device());
    render_views(listed, format, normalization_for(format.channels, device()), input, labels);

    Doubles expected(shape.numel());
    Doubles expected_labels(labels.numel(), kVoid);
    for (int pixel = 0; pixel < shape.pixels(); ++pixel) {
      const View& view = views[pixel / shape.w / shape.h];
      const int y = pixel / shape.w % shape.h;
      const int x = pixel % shape.w;
      const int row = std::floor(view.y.origin + (y + 0.5) * view.y.step);
      const int column = std::floor(view.x.origin + (x + 0.5) * view.x.step);
      if (row < 0 || row >= kSource.height || column < 0 || column >= kSource.width) continue;
      std::copy_n(&classes[(row * kSource.width + column) * kPlanes], kPlanes, &expected_labels[pixel * kPlanes]);
      for (int c = 0; c < format.channels; ++c) {
        const double value = blended(pixels, view, format.channels, y, x, c) * view.contrast + view.brightness;
        expected[pixel * shape.c + c] =
            ((format.dtype == DType::u8 ? std::clamp(value, 0.0, 255.0) : value) - 100) / 50;
      }
    }
    EXPECT_TRUE(is_close(input, expected, tolerance()));
    EXPECT_EQ(to_doubles(labels), expected_labels);
  }
}

TEST_P(Views, WholeImagesAtTheirOwnSizeAreOnlyNormalised) {
  const Tensor images = random_integers({2, 3, 5, 8}, {device(), DType::u16}, 1, 0, 4095);
  const Tensor input = poisoned(images.shape(), GetParam());
  render_whole(images, normalization_for(8, device()), input);
  Doubles expected = to_doubles(images);
  for (double& value : expected) value = (value - 100) / 50;
  EXPECT_TRUE(is_close(input, expected, tolerance()));
}

TEST_P(Views, AThinLineSurvivesShrinking) {
  for (int column = 0; column < 16; ++column) {
    std::vector<uint8_t> row(16, 100);
    row[column] = 250;
    const Tensor input = poisoned({1, 1, 2, 8}, GetParam());
    render_whole(Tensor::from(row, {1, 1, 16, 1}, device()), normalization_for(1, device()), input);
    EXPECT_GT(std::ranges::max(to_doubles(input)), 0.2) << column;
  }
}

}  // namespace
}  // namespace kerf::kernels
