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

struct KeepReliable {
  const uint8_t* labels;
  const float* entropy;
  const float* limit;
  uint8_t* kept;

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t pixel, int /*column*/) const {
    const bool is_reliable = entropy[pixel] < *limit;
    kept[pixel] = is_reliable ? labels[pixel] : uint8_t{kVoid};
    return {{{is_reliable ? 1.f : 0.f}}};
  }
};

struct WriteBoost {
  int64_t pixels;
  float* boost;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<1> kept) const {
    *boost = kept.of[0] > 0 ? static_cast<float>(static_cast<double>(pixels) / kept.of[0]) : 0;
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

ReliablePixels reliable_pixels(const Tensor& labels, const Tensor& entropy, const Tensor& limit) {
  ReliablePixels kept{Tensor::empty_like(labels), Tensor::empty_like(limit)};
  sum_rows(
      labels.device(), {labels.numel()},
      KeepReliable{labels.data<uint8_t>(), entropy.data<float>(), limit.data<float>(), kept.labels.data<uint8_t>()},
      WriteBoost{labels.numel(), kept.boost.data<float>()});
  return kept;
}

}  // namespace kerf::kernels
