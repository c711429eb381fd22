// One pixel's choice among its answers, read from logits of any size.
#pragma once

#include <cmath>

#include "kerf/base/error.h"
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/metrics/metrics.h"
#include "kerf/kernels/resample/resize_axis.h"

// Precedes a loop that a CPU is to take in vectors, with any clauses of OpenMP's.
#ifdef __CUDA_ARCH__
#define KERF_IN_VECTORS(...)
#else
#define KERF_PRAGMA(...) _Pragma(#__VA_ARGS__)
#define KERF_IN_VECTORS(...) KERF_PRAGMA(omp simd __VA_ARGS__)
#endif

namespace kerf::kernels {

/// The logits of one choice. A sigmoid is a softmax over two answers, of which "no" has the logit 0.
template <class T>
struct PixelChoice {
  const T* corners[4];  ///< above left, above right, below left, below right
  float rightward;
  float downward;
  Labelling labelling;
  bool suits_vectors;
  bool is_read_in_packs;

  /// Whether a CPU reads many logits as they are stored, from corners[0] on. It takes them in vectors then.
  KERF_HOST_DEVICE bool is_read_in_vectors() const {
#ifdef __CUDA_ARCH__
    return false;
#else
    return suits_vectors;
#endif
  }

  KERF_HOST_DEVICE float logit(int answer) const {
    if (labelling.multilabel && answer == 0) return 0;
    const int channel = labelling.multilabel ? 0 : answer;
    if (!blends()) return corners[0][channel];
    return blend(corners[0][channel], corners[1][channel], corners[2][channel], corners[3][channel]);
  }

  /// Calls visit(answer, logit) for the answers from `first` on, in order.
  template <class Visit>
  KERF_HOST_DEVICE void each_logit(int first, Visit visit) const {
    const int end = labelling.values();
    if (!is_read_in_packs) {
#pragma unroll 1
      for (int answer = first; answer < end; ++answer) visit(answer, logit(answer));
      return;
    }
#pragma unroll 1
    for (int channel = first / kPack * kPack; channel < end; channel += kPack) {
      const Pack logits = pack_from(channel);
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) {
        if (channel + lane >= end) break;
        if (channel + lane >= first) visit(channel + lane, logits[lane]);
      }
    }
  }

  /// The likeliest answer from `first` on.
  KERF_HOST_DEVICE int argmax(int first = 0) const {
    if (is_read_in_vectors()) return argmax_in_vectors(first);
    int best = first;
    float highest = -INFINITY;
    each_logit(first, [&](int answer, float value) {
      if (value > highest) {
        best = answer;
        highest = value;
      }
    });
    return best;
  }

 private:
  KERF_HOST_DEVICE bool blends() const { return rightward != 0 || downward != 0; }

  // Explicit fmas, so that a logit has the same bits alone and in a pack.
  KERF_HOST_DEVICE float blend(float above_left, float above_right, float below_left, float below_right) const {
    const float above = fmaf(rightward, above_right, (1 - rightward) * above_left);
    const float below = fmaf(rightward, below_right, (1 - rightward) * below_left);
    return fmaf(downward, below, (1 - downward) * above);
  }

  KERF_HOST_DEVICE Pack pack_from(int channel) const {
    const Pack first = load(corners[0] + channel);
    if (!blends()) return first;
    return map([this](float a, float b, float c, float d) { return blend(a, b, c, d); }, first,
               load(corners[1] + channel), load(corners[2] + channel), load(corners[3] + channel));
  }

  KERF_HOST_DEVICE int argmax_in_vectors(int first) const {
    const T* logits = corners[0];
    const int classes = labelling.classes;
    float highest = -INFINITY;
    KERF_IN_VECTORS(reduction(max : highest))
    for (int c = first; c < classes; ++c) highest = logits[c] > highest ? static_cast<float>(logits[c]) : highest;
    int best = classes - 1;
    KERF_IN_VECTORS(reduction(min : best))
    for (int c = first; c < classes; ++c) best = std::min(best, logits[c] == highest ? c : classes);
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
    if (choice.is_read_in_vectors()) {
      sum_in_vectors(choice);
      return;
    }
    choice.each_logit(1, [this](int answer, float value) { add(answer, value); });
  }

  KERF_HOST_DEVICE float confidence() const { return 1 / (1 + rest); }
  KERF_HOST_DEVICE float probability(float logit) const { return exponential(logit - highest) * confidence(); }
  KERF_HOST_DEVICE float entropy() const { return log1pf(rest) - moment * confidence(); }

 private:
  KERF_HOST_DEVICE void add(int answer, float value) {
    const float gap = -fabsf(value - highest);
    const float factor = exponential(gap);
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

  // Rescaling would tie each term to the one before, so the highest is found first.
  template <class T>
  KERF_HOST_DEVICE void sum_in_vectors(const PixelChoice<T>& choice) {
    const T* logits = choice.corners[0];
    best = choice.argmax();
    highest = logits[best];
    float terms = 0;
    float moments = 0;
    KERF_IN_VECTORS(reduction(+ : terms, moments))
    for (int c = 0; c < choice.labelling.classes; ++c) {
      const float gap = logits[c] - highest;
      const float term = c == best ? 0 : exponential(gap);
      terms += term;
      moments += term * gap;
    }
    rest = terms;
    moment = moments;
  }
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
        labelling_(labelling),
        suits_vectors_(logits.device() == Device::cpu && shape_.size() == resized.size() && !labelling.multilabel &&
                       labelling.classes >= 2 * kPack),
        is_read_in_packs_(!labelling.multilabel && shape_.c % kPack == 0 && packs_pay(logits, resized, labelling)) {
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
            .labelling = labelling_,
            .suits_vectors = suits_vectors_,
            .is_read_in_packs = is_read_in_packs_};
  }

 private:
  // A GPU saves loads by them. A CPU gains only where it blends many classes.
  static bool packs_pay(const Tensor& logits, Nhwc resized, Labelling labelling) {
    return logits.device() == Device::cuda || (logits.nhwc().size() != resized.size() && labelling.classes > kPack);
  }

  const T* data_;
  Nhwc shape_;
  ResizeAxis rows_;
  ResizeAxis columns_;
  Labelling labelling_;
  bool suits_vectors_;
  bool is_read_in_packs_;
};

}  // namespace kerf::kernels
