#include "kerf/eval/inspect/window.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/eval/pictures.h"
#include "kerf/kernels/augment/views.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

int begin_around(int centre, int length, int whole) {
  // The networks halve an image five times. A window that starts on this grid is halved where the whole would be.
  constexpr int kGrid = 32;
  const int centred = centre - length / 2;
  const int begin = length > 2 * kGrid ? (centred + kGrid / 2) / kGrid * kGrid : centred;
  return std::clamp(begin, 0, whole - length);
}

kernels::ViewAxis axis_from(int begin, int image, int scaled) {
  const float step = static_cast<float>(image) / static_cast<float>(scaled);
  return {.origin = begin * step, .step = step};
}

/// Normalised and padded f32. It is rendered on the CPU, so that a huge image need not fit on the GPU.
Tensor render_window(const Window& window, const Model& model, const Tensor& pixels) {
  const kernels::View view{.image = pixels.bytes(),
                           .size = window.image,
                           .y = axis_from(window.corner.row, window.image.height, window.scaled.height),
                           .x = axis_from(window.corner.column, window.image.width, window.scaled.width)};
  const Tensor views = Tensor::empty({sizeof(view)}, DType::u8);
  upload_value(views, view);
  const Tensor normalization = model.normalization().to(Device::cpu);
  Tensor input = Tensor::empty({1, window.size.height, window.size.width, normalization.shape()[1]}, DType::f32);
  kernels::render_views(views, {pixels.nhwc().c, pixels.dtype()}, normalization, input, {});
  return input;
}

}  // namespace

void from_text(const std::string& text, RowColumn& value) {
  const std::vector<std::string> parts = split(text, ',');
  value = {parse_number<int>(parts.front()).value_or(-1), parse_number<int>(parts.back()).value_or(-1)};
  require<UsageError>(parts.size() == 2 && value.row >= 0 && value.column >= 0,
                      "expected a row and a column from 0, such as 120,300, got '{}'", text);
}

std::string to_text(RowColumn value) { return fmt::format("{},{}", value.row, value.column); }

RowColumn rescale(RowColumn pixel, Size from, Size to) {
  return {static_cast<int>((pixel.row + 0.5) * to.height / from.height),
          static_cast<int>((pixel.column + 0.5) * to.width / from.width)};
}

Size largest_window(Size whole, int side) {
  const int64_t area = int64_t{side} * side;
  const int width = std::min<int64_t>(whole.width, area / std::min(whole.height, side));
  return {static_cast<int>(std::min<int64_t>(whole.height, area / width)), width};
}

Window Window::around(RowColumn pixel, Size image, Size scaled, Size size) {
  const RowColumn centre = rescale(pixel, image, scaled);
  const RowColumn corner{begin_around(centre.row, size.height, scaled.height),
                         begin_around(centre.column, size.width, scaled.width)};
  return {image, scaled, corner, size};
}

RowColumn Window::from_image(RowColumn pixel) const {
  const RowColumn within_all = rescale(pixel, image, scaled);
  return {within_all.row - corner.row, within_all.column - corner.column};
}

Tensor Window::input(const Model& model, const Tensor& pixels) const {
  Tensor converted = model.new_input(1, size);
  kernels::scale_into({converted}, render_window(*this, model, pixels).to(converted.device()));
  return converted;
}

Tensor Window::picture(const Model& model, const Tensor& pixels) const {
  const auto& [mean, deviation] = model.spec().normalization;
  const Tensor part = as_one_image(render_window(*this, model, pixels), model.spec().channels());
  const std::span values = part.span<float>();
  for (size_t at = 0; at < values.size(); ++at) {
    values[at] = values[at] * deviation[at % mean.size()] + mean[at % mean.size()];
  }
  if (pixels.dtype() != DType::u8) return draw_image(part);
  // As bytes again, so that a dark image stays dark.
  const Tensor bytes = Tensor::empty(part.shape(), DType::u8);
  std::ranges::transform(values, bytes.data<uint8_t>(), [](float value) { return std::lrint(value); });
  return draw_image(bytes);
}

}  // namespace kerf
