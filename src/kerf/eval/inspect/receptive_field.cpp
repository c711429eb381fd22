#include "kerf/eval/inspect/receptive_field.h"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "kerf/autograd/tape.h"
#include "kerf/base/error.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

Tensor one_hot_like(const Tensor& logits, RowColumn pixel, int class_index) {
  const Tensor hot = Tensor::zeros(logits.shape(), logits.dtype());
  const int64_t at = logits.nhwc().offset(0, pixel.row, pixel.column) + class_index;
  dispatch_float(hot.dtype(), [&]<class T>() { hot.span<T>()[at] = T(1.f); });
  return hot.to(logits.device());
}

}  // namespace

// Training's backward pass, with the roles changed: the image has a gradient, and the weights have none.
Tensor logit_gradient(const Model& model, const Tensor& input, RowColumn pixel, int class_index) {
  model.parameters().mode().is_training = false;
  Tape tape;
  const Var image = Var::with_gradient(input);
  const Var logits = model.network()(image).main.resized();
  tape.backward(logits, one_hot_like(logits.value(), pixel, class_index));
  return as_one_image(image.gradient()->tensor(), model.spec().channels());
}

ReceptiveField::ReceptiveField(const Tensor& gradient, RowColumn pixel) {
  const Nhwc shape = gradient.nhwc();
  influence = Tensor::empty({shape.h, shape.w, 1}, DType::f32);
  const std::span lengths = influence.span<float>();
  const float* slopes = gradient.data<float>();
  for (int y = 0; y < shape.h; ++y) {
    for (int x = 0; x < shape.w; ++x, slopes += shape.c) {
      const float length =
          std::accumulate(slopes, slopes + shape.c, 0.f, [](float a, float b) { return std::hypot(a, b); });
      require(std::isfinite(length),
              "the logit's gradient is not finite: the model's training diverged, or it is damaged");
      lengths[int64_t{y} * shape.w + x] = length;
      if (length == 0) continue;
      const auto distance = static_cast<size_t>(std::ceil(std::hypot(y - pixel.row, x - pixel.column)));
      within.resize(std::max(within.size(), distance + 1));
      within[distance] += length;
    }
  }
  if (within.empty()) return;

  reach = 1 - static_cast<double>(std::ranges::count(lengths, 0.f)) / lengths.size();
  std::partial_sum(within.begin(), within.end(), within.begin());
  for (const double total = within.back(); double& sum : within) sum /= total;
  for (const float greatest = std::ranges::max(lengths); float& length : lengths) length /= greatest;
}

int ReceptiveField::radius(double share) const { return std::ranges::lower_bound(within, share) - within.begin(); }

}  // namespace kerf
