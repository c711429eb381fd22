// An activation as a pass of its own. Those that never follow a BatchNorm are here alone, to keep its kernels small.
#include <numbers>

#include "kerf/kernels/elementwise/activate.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

constexpr float kRootHalf = 1 / std::numbers::sqrt2_v<float>;
constexpr float kNormalPeak = std::numbers::inv_sqrtpi_v<float> * kRootHalf;

KERF_HOST_DEVICE float bell(float x) { return exponential(-0.5f * x * x); }

KERF_HOST_DEVICE float normal_cdf(float x) {
#ifdef __CUDA_ARCH__
  return 0.5f + 0.5f * erff(x * kRootHalf);
#else
  // Abramowitz and Stegun's 7.1.26, good to 1e-7. Unlike the C library's erff, it becomes vector instructions.
  const float t = 1 / (1 + 0.3275911f * kRootHalf * std::abs(x));
  const float series =
      t * (0.254829592f + t * (-0.284496736f + t * (1.421413741f + t * (-1.453152027f + t * 1.061405429f))));
  const float tail = 0.5f * series * bell(x);
  return x < 0 ? tail : 1 - tail;
#endif
}

KERF_HOST_DEVICE float gelu_slope(float x) { return normal_cdf(x) + x * kNormalPeak * bell(x); }

KERF_HOST_DEVICE float hardswish(float x) { return x * std::clamp(x + 3, 0.f, 6.f) * (1.f / 6); }
KERF_HOST_DEVICE float hardswish_slope(float x) {
  if (x <= -3) return 0;
  return x < 3 ? x * (1.f / 3) + 0.5f : 1;
}

template <class T>
struct Forward {
  const T* x;
  T* y;
  Activation activation;

  KERF_HOST_DEVICE Pack apply(const Pack& input) const {
    switch (activation) {
      case Activation::gelu:
        return map([](float value) { return value * normal_cdf(value); }, input);
      case Activation::hardswish:
        return map([](float value) { return hardswish(value); }, input);
      case Activation::sigmoid:
        return map([](float value) { return sigmoid(value); }, input);
      default:
        return activate(activation, input);
    }
  }

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    store(y + pack * kPack, apply(load(x + pack * kPack)));
  }
};

template <class T>
struct Backward {
  const T* x;
  const T* dy;
  SinkWriter<T> dx;
  Activation activation;

  KERF_HOST_DEVICE Pack pass_back(const Pack& input, const Pack& gradient) const {
    switch (activation) {
      case Activation::gelu:
        return gradient * map([](float value) { return gelu_slope(value); }, input);
      case Activation::hardswish:
        return gradient * map([](float value) { return hardswish_slope(value); }, input);
      case Activation::sigmoid:
        return gradient * map([](float value) { return sigmoid(value) * sigmoid(-value); }, input);
      default:
        return activate_backward(activation, input, gradient);
    }
  }

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t at = pack * kPack;
    dx.write(at, pass_back(load(x + at), load(dy + at)));
  }
};

Grid all_packs(const Tensor& x) {
  const Grid grid = Grid::of_packs(x);
  return {grid.rows * grid.columns};
}

}  // namespace

void apply_activation(Activation activation, const Tensor& x, const Tensor& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), all_packs(x), Forward<T>{x.data<T>(), y.data<T>(), activation});
  });
}

void activation_backward(Activation activation, const Tensor& x, const Tensor& dy, const GradSink& dx) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), all_packs(x), Backward<T>{x.data<T>(), dy.data<T>(), dx, activation});
  });
}

}  // namespace kerf::kernels
