// One pixel's choice among its answers, read from logits of any size.
#pragma once

#include <cmath>

#include "kerf/base/error.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/metrics/metrics.h"
#include "kerf/kernels/resample/resize_axis.h"

namespace kerf::kernels {

/// The logits of one choice. A sigmoid is a softmax over two answers, of which "no" has the logit 0.
template <class T>
struct PixelChoice {
  const T* corners[4];  ///< above left, above right, below left, below right
  float rightward;
  float downward;
  Labelling labelling;

  KERF_HOST_DEVICE float logit(int answer) const {
    if (labelling.multilabel && answer == 0) return 0;
    const int channel = labelling.multilabel ? 0 : answer;
    if (rightward == 0 && downward == 0) return corners[0][channel];
    const float above = (1 - rightward) * corners[0][channel] + rightward * corners[1][channel];
    const float below = (1 - rightward) * corners[2][channel] + rightward * corners[3][channel];
    return (1 - downward) * above + downward * below;
  }

  /// The likeliest answer from `first` on.
  KERF_HOST_DEVICE int argmax(int first = 0) const {
    int best = first;
    float highest = logit(first);
    for (int answer = first + 1; answer < labelling.values(); ++answer) {
      const float value = logit(answer);
      if (value > highest) best = answer;
      highest = fmaxf(highest, value);
    }
    return best;
  }
};

/// The softmax of a choice, in one pass: the sums are rescaled whenever a higher logit turns up. They leave out the
/// highest's own term, 1, which would swallow the rest at a pixel that is nearly certain.
struct Softmax {
  int best = 0;
  float highest;
  float rest = 0;    ///< sum of exp(d), with d = logit - highest
  float moment = 0;  ///< sum of d exp(d)

  template <class T>
  KERF_HOST_DEVICE explicit Softmax(const PixelChoice<T>& choice) : highest(choice.logit(0)) {
    for (int answer = 1; answer < choice.labelling.values(); ++answer) {
      const float value = choice.logit(answer);
      const float gap = -fabsf(value - highest);
      const float factor = expf(gap);
      if (value > highest) {
        moment = factor * (moment + gap * (1 + rest));
        rest = factor * (1 + rest);
        highest = value;
        best = answer;
      } else {
        moment += factor * gap;
        rest += factor;
      }
    }
  }

  KERF_HOST_DEVICE float confidence() const { return 1 / (1 + rest); }
  KERF_HOST_DEVICE float probability(float logit) const { return expf(logit - highest) * confidence(); }
  KERF_HOST_DEVICE float entropy() const { return log1pf(rest) - moment * confidence(); }
};

/// Logits as they would be if resized.
template <class T>
class ResizedLogits {
 public:
  ResizedLogits(const Tensor& logits, Nhwc resized, Labelling labelling)
      : data_(logits.data<T>()),
        shape_(logits.nhwc()),
        rows_(shape_.h, resized.h, Interpolation::bilinear),
        columns_(shape_.w, resized.w, Interpolation::bilinear),
        labelling_(labelling) {
    require(shape_.n == resized.n && shape_.c >= labelling.classes,
            "expected logits of {} images and {} classes, got {}", resized.n, labelling.classes, logits.shape().text());
  }

  KERF_HOST_DEVICE PixelChoice<T> at(PixelIndex pixel, int plane) const {
    const ResizeAxis::Taps row = rows_.taps(pixel.y);
    const ResizeAxis::Taps column = columns_.taps(pixel.x);
    const auto corner = [&](int y, int x) { return data_ + shape_.offset(pixel.image, y, x) + plane; };
    return {.corners = {corner(row.first, column.first), corner(row.first, column.second),
                        corner(row.second, column.first), corner(row.second, column.second)},
            .rightward = column.weight,
            .downward = row.weight,
            .labelling = labelling_};
  }

 private:
  const T* data_;
  Nhwc shape_;
  ResizeAxis rows_;
  ResizeAxis columns_;
  Labelling labelling_;
};

}  // namespace kerf::kernels
