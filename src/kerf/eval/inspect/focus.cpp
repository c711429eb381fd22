#include "kerf/eval/inspect/focus.h"

#include <algorithm>
#include <cmath>

#include "kerf/eval/pictures.h"

namespace kerf {

RowColumn surest_pixel(const Model& model, const Tensor& pixels, std::optional<int> class_index) {
  constexpr int64_t kMostSearchedPixels = 1 << 21;
  const ModelSpec& spec = model.spec();
  const Size image = pixels.nhwc().size();
  RowColumn best{image.height / 2, image.width / 2};
  if (spec.input_size(image).area() > kMostSearchedPixels) return best;

  const Tensor logits = as_one_image(model.logits(pixels.view(pixels.nhwc())), spec.class_count());
  const Tensor probabilities = read_all(logits, spec).probabilities;
  const Nhwc shape = probabilities.nhwc();
  const int first = class_index.value_or(spec.multilabel ? 0 : 1);
  const int end = class_index ? first + 1 : shape.c;
  double best_score = 0;
  for (int y = 0; y < shape.h; ++y) {
    for (int x = 0; x < shape.w; ++x) {
      const float* const classes = probabilities.data<float>() + shape.offset(0, y, x);
      const double off_centre = std::hypot((y + 0.5) / shape.h - 0.5, (x + 0.5) / shape.w - 0.5);
      for (int index = first; index < end; ++index) {
        const double score = classes[index] * (1 - off_centre * off_centre);
        if (score > best_score) {
          best = rescale({y, x}, shape.size(), image);
          best_score = score;
        }
      }
    }
  }
  return best;
}

Readout read_all(const Tensor& logits, const ModelSpec& spec) {
  const Labelling labelling{spec.class_count(), spec.multilabel};
  Readout readout{.labels = Tensor::empty(logits.shape().with(-1, labelling.planes()), DType::u8),
                  .probabilities = Tensor::empty_like(logits)};
  kernels::read_logits(readout, logits, labelling);
  return readout;
}

}  // namespace kerf
