#include "kerf/kernels/launch/sum_rows.cuh"
#include "kerf/kernels/metrics/choice.cuh"
#include "kerf/kernels/select/order_statistics.h"
#include "kerf/kernels/select/pixels.h"

namespace kerf::kernels {
namespace {

template <class T>
struct LabelProbability {
  ResizedLogits<T> logits;
  const uint8_t* labels;
  PixelGrid pixels;
  float* probabilities;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const PixelChoice<T> choice = logits.at(pixels[pixel], 0);
    const int label = labels[pixel];
    probabilities[pixel] = label == kVoid ? -1 : Softmax(choice).probability(choice.logit(label));
  }
};

struct KeepHard {
  const uint8_t* labels;
  const float* probabilities;
  const float* threshold;
  const float* least_threshold;
  uint8_t* kept;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    kept[pixel] = probabilities[pixel] < fmaxf(*threshold, *least_threshold) ? labels[pixel] : uint8_t{kVoid};
  }
};

template <class T>
struct HideVoid {
  const uint8_t* window;
  T* values;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    if (window[pixel] == kVoid) values[pixel] = static_cast<T>(std::is_same_v<T, float> ? -1 : kVoid);
  }
};

struct IsCounted {
  const float* entropy;

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t pixel, int /*column*/) const {
    return {{{entropy[pixel] < 0 ? 0.f : 1.f}}};
  }
};

// A percentile lies between two values. Those up to it are those up to the lower one, and those from it on are those
// from the higher one on.
struct PlacePercentiles {
  const double* percent;
  int* places;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<1> count) const {
    places[0] = static_cast<int>(floor(*percent / 100 * (count.of[0] - 1)));
    places[1] = static_cast<int>(ceil((100 - *percent) / 100 * (count.of[0] - 1)));
  }
};

struct KeepReliable {
  const uint8_t* labels;
  const float* entropy;
  const float* limit;
  uint8_t* kept;

  KERF_HOST_DEVICE Terms<2, 1> operator()(int64_t pixel, int /*column*/) const {
    if (labels[pixel] == kVoid) {
      kept[pixel] = kVoid;
      return {};
    }
    const bool is_reliable = entropy[pixel] < *limit;
    kept[pixel] = is_reliable ? labels[pixel] : uint8_t{kVoid};
    return {{{1}, {is_reliable ? 1.f : 0.f}}};
  }
};

struct WriteBoost {
  float* boost;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<2> counts) const {
    *boost = counts.of[1] > 0 ? static_cast<float>(counts.of[0] / counts.of[1]) : 0;
  }
};

}  // namespace

Tensor hard_pixels(const Tensor& logits, const Tensor& labels, const HardPixelRule& rule) {
  const Device device = labels.device();
  const Tensor probabilities = Tensor::empty(labels.shape(), DType::f32, device);
  dispatch_float(logits.dtype(), [&]<class T>() {
    for_each(device, {labels.numel()},
             LabelProbability<T>{ResizedLogits<T>(logits, labels.nhwc(), {rule.classes}), labels.data<uint8_t>(),
                                 PixelGrid(labels.nhwc().size()), probabilities.data<float>()});
  });
  const Tensor least_threshold = order_statistics(probabilities, rule.least);
  Tensor kept = Tensor::empty_like(labels);
  for_each(device, {labels.numel()},
           KeepHard{labels.data<uint8_t>(), probabilities.data<float>(), rule.threshold.data<float>(),
                    least_threshold.data<float>(), kept.data<uint8_t>()});
  return kept;
}

void hide_void(const Tensor& window, const Tensor& values) {
  dispatch<uint8_t, float>(values.dtype(), [&]<class T>() {
    for_each(window.device(), {window.numel()}, HideVoid<T>{window.data<uint8_t>(), values.data<T>()});
  });
}

Tensor entropy_limits(const Tensor& entropy, const Tensor& percent) {
  const Tensor places = Tensor::empty({2}, DType::i32, entropy.device());
  sum_rows(entropy.device(), {entropy.numel()}, IsCounted{entropy.data<float>()},
           PlacePercentiles{percent.data<double>(), places.data<int>()});
  return order_statistics(entropy, places);
}

ReliablePixels reliable_pixels(const Tensor& labels, const Tensor& entropy, const Tensor& limit) {
  ReliablePixels kept{Tensor::empty_like(labels), Tensor::empty_like(limit)};
  sum_rows(
      labels.device(), {labels.numel()},
      KeepReliable{labels.data<uint8_t>(), entropy.data<float>(), limit.data<float>(), kept.labels.data<uint8_t>()},
      WriteBoost{kept.boost.data<float>()});
  return kept;
}

}  // namespace kerf::kernels
