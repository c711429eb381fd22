#include <algorithm>
#include <cmath>

#include "kerf/data/check.h"
#include "kerf/data/colors.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

constexpr int kMostTiles = 24;
constexpr int kSheetWidth = 1600;
constexpr int kGap = 4;

/// Each time, the image with the most classes that have been shown least.
std::vector<int> choose_samples(const Dataset& data) {
  std::vector<int> chosen;
  std::vector<int> times_shown(data.classes().size());
  while (std::ssize(chosen) < std::min(kMostTiles, data.size())) {
    std::vector<double> novelty(data.size());
    for (int index = 0; index < data.size(); ++index) {
      for (size_t label = 0; label < times_shown.size(); ++label) {
        if (data.samples()[index].pixels[label] > 0) novelty[index] += std::pow(1e-3, times_shown[label]);
      }
    }
    for (const int index : chosen) novelty[index] = -1;
    chosen.push_back(static_cast<int>(std::ranges::max_element(novelty) - novelty.begin()));
    for (size_t label = 0; label < times_shown.size(); ++label) {
      if (data.samples()[chosen.back()].pixels[label] > 0) ++times_shown[label];
    }
  }
  return chosen;
}

/// Where a pixel's label stands in `class_colors`; 0 for none.
int color_index(std::span<const uint8_t> labels, bool is_multilabel) {
  if (!is_multilabel || labels[0] == kVoid) return labels[0];
  const auto plane = std::ranges::find(labels, 1);
  return plane == labels.end() ? 0 : static_cast<int>(plane - labels.begin()) + 1;
}

void draw_tile(const Dataset& data, int index, Size tile, uint8_t* corner) {
  const Tensor image = data.image(index);
  const Tensor mask = data.mask(index);
  const Nhwc shape = image.nhwc();
  const int planes = mask.nhwc().c;
  const ImageFormat& format = data.format();
  const double step = std::max(static_cast<double>(shape.h) / tile.height, static_cast<double>(shape.w) / tile.width);
  const auto shade = [&](int64_t pixel, int channel) {
    const int band = shape.c >= 3 ? channel : 0;
    const double value = dispatch<uint8_t, uint16_t, float>(
        image.dtype(), [&]<class T>() -> double { return image.data<T>()[pixel * shape.c + band]; });
    if (image.dtype() == DType::u8) return value;
    return std::clamp(128 + 50 * (value - format.mean[band]) / (format.deviation[band] + 1e-30), 0.0, 255.0);
  };
  for (int y = 0; y < tile.height && y * step < shape.h; ++y) {
    for (int x = 0; x < tile.width && x * step < shape.w; ++x) {
      const int64_t pixel = static_cast<int64_t>(y * step) * shape.w + static_cast<int64_t>(x * step);
      const int color = color_index(mask.span<uint8_t>().subspan(pixel * planes, planes), data.multilabel());
      const double opacity = color == 0 ? 0 : 0.5;
      for (int channel = 0; channel < 3; ++channel) {
        corner[(y * kSheetWidth + x) * 3 + channel] =
            static_cast<uint8_t>(std::lerp(shade(pixel, channel), class_colors()[color][channel], opacity));
      }
    }
  }
}

}  // namespace

Tensor contact_sheet(const Dataset& data) {
  const std::vector<int> chosen = choose_samples(data);
  const Size first = data.samples()[chosen.front()].size;
  const double aspect = std::clamp(static_cast<double>(first.width) / first.height, 0.25, 8.0);
  const int columns = std::max(1, static_cast<int>(std::lround(std::sqrt(chosen.size() / aspect))));
  const int width = kSheetWidth / columns;
  const int height = std::min(static_cast<int>(width / aspect), kSheetWidth);
  const int count = static_cast<int>(chosen.size());
  Tensor sheet = Tensor::zeros({ceil_div(count, columns) * height, kSheetWidth, 3}, DType::u8);
  for (int tile = 0; tile < count; ++tile) {
    uint8_t* corner = sheet.data<uint8_t>() + sheet.nhwc().offset(0, tile / columns * height, tile % columns * width);
    draw_tile(data, chosen[tile], {height - kGap, width - kGap}, corner);
  }
  return sheet;
}

}  // namespace kerf
