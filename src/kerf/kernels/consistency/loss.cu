// All three kernels rest on the softmax's derivative along a vector v:  p * (v - the sum of p v).
#include <cmath>

#include "kerf/kernels/consistency/loss.h"
#include "kerf/kernels/elementwise/exponential.h"
#include "kerf/kernels/launch/sum_rows.cuh"

namespace kerf::kernels {
namespace {

struct PixelSums {
  float log_partition;
  float expected;  ///< the sum of p v
};

template <class T>
struct ClassLogits {
  const T* data;
  int channels;
  int classes;

  ClassLogits(const Tensor& logits, int classes)
      : data(logits.data<T>()), channels(logits.nhwc().c), classes(classes) {}

  KERF_HOST_DEVICE float highest(int64_t pixel) const {
    float found = data[pixel * channels];
    for (int c = 1; c < classes; ++c) found = std::max<float>(found, data[pixel * channels + c]);
    return found;
  }

  /// Calls visit(offset, exp(logits - shift)) for each of a pixel's packs. The padding gets 0.
  template <class Visit>
  KERF_HOST_DEVICE void for_each_pack(int64_t pixel, float shift, Visit visit) const {
    for (int first = 0; first < channels; first += kPack) {
      Pack weights = load(data + pixel * channels + first);
      KERF_EACH_LANE
      for (int lane = 0; lane < kPack; ++lane) {
        const float weight = exponential(weights[lane] - shift);
        weights[lane] = first + lane < classes ? weight : 0;
      }
      visit(pixel * channels + first, weights);
    }
  }
};

KERF_HOST_DEVICE Pack softmax_derivative(const Pack& p, const Pack& v, float expected) { return p * v - expected * p; }

// The square is multiplied out, so that one exp a class will do.
template <class T>
struct SquaredDifferences {
  ClassLogits<T> logits;
  const float* target;
  PixelSums* sums;

  KERF_HOST_DEVICE Terms<1, 1> operator()(int64_t pixel, int /*column*/) const {
    Pack weights{};
    Pack squares{};
    Pack products{};
    Pack targets{};
    const float shift = logits.highest(pixel);
    logits.for_each_pack(pixel, shift, [&](int64_t at, const Pack& e) {
      const Pack t = load(target + at);
      weights = weights + e;
      squares = squares + e * e;
      products = products + e * t;
      targets = targets + t * t;
    });
    const float total = sum_of_lanes(weights);
    const float own = sum_of_lanes(squares) / (total * total);
    const float shared = sum_of_lanes(products) / total;
    sums[pixel] = {shift + logf(total), own - shared};
    return {{{own - 2 * shared + sum_of_lanes(targets)}}};
  }
};

struct WriteMean {
  double count;
  float* mean;

  KERF_HOST_DEVICE void operator()(int /*channel*/, Totals<1> sum) const {
    *mean = static_cast<float>(sum.of[0] / count);
  }
};

template <class T>
struct ConsistencyGradient {
  ClassLogits<T> logits;
  const float* target;
  const PixelSums* sums;
  const float* dloss;
  float factor;
  SinkWriter<T> dlogits;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const PixelSums own = sums[pixel];
    logits.for_each_pack(pixel, own.log_partition, [&](int64_t at, const Pack& p) {
      dlogits.write(at, *dloss * factor * softmax_derivative(p, p - load(target + at), own.expected));
    });
  }
};

template <class T>
struct SoftmaxSlope {
  ClassLogits<T> logits;
  const T* slope;
  T* result;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    Pack weights{};
    Pack products{};
    const float shift = logits.highest(pixel);
    logits.for_each_pack(pixel, shift, [&](int64_t at, const Pack& e) {
      weights = weights + e;
      products = products + e * load(slope + at);
    });
    const float total = sum_of_lanes(weights);
    const float expected = sum_of_lanes(products) / total;
    logits.for_each_pack(pixel, shift + logf(total), [&](int64_t at, const Pack& p) {
      store(result + at, softmax_derivative(p, load(slope + at), expected));
    });
  }
};

PixelSums* sums_of(const ConsistencyLoss& loss) { return reinterpret_cast<PixelSums*>(loss.pixel_sums.bytes()); }

}  // namespace

ConsistencyLoss consistency_loss(const Tensor& logits, const Tensor& target, int classes) {
  if (logits.shape() != target.shape()) {
    fail("consistency loss: logits {} do not fit the target {}", logits.shape().text(), target.shape().text());
  }
  const Device device = logits.device();
  const int64_t pixels = logits.nhwc().pixels();
  ConsistencyLoss loss{.value = Tensor::empty({1}, DType::f32, device),
                       .logits = logits,
                       .target = target,
                       .classes = classes,
                       .pixel_sums = Tensor::empty({pixels, sizeof(PixelSums)}, DType::u8, device)};
  dispatch_float(logits.dtype(), [&]<class T>() {
    sum_rows(device, {pixels}, SquaredDifferences<T>{{logits, classes}, target.data<float>(), sums_of(loss)},
             WriteMean{static_cast<double>(pixels * classes), loss.value.data<float>()});
  });
  return loss;
}

void consistency_loss_backward(const ConsistencyLoss& loss, const Tensor& dloss, const GradSink& dlogits) {
  const int64_t pixels = loss.logits.nhwc().pixels();
  dispatch_float(loss.logits.dtype(), [&]<class T>() {
    for_each(dloss.device(), {pixels},
             ConsistencyGradient<T>{.logits = {loss.logits, loss.classes},
                                    .target = loss.target.data<float>(),
                                    .sums = sums_of(loss),
                                    .dloss = dloss.data<float>(),
                                    .factor = 2 / static_cast<float>(pixels * loss.classes),
                                    .dlogits = dlogits});
  });
}

Tensor softmax_slope(const Tensor& logits, const Tensor& slope, int classes) {
  Tensor result = Tensor::empty_like(logits);
  dispatch_float(logits.dtype(), [&]<class T>() {
    for_each(logits.device(), {logits.nhwc().pixels()},
             SoftmaxSlope<T>{{logits, classes}, slope.data<T>(), result.data<T>()});
  });
  return result;
}

}  // namespace kerf::kernels
