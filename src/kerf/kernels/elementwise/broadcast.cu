#include "kerf/kernels/elementwise/broadcast.h"
#include "kerf/kernels/launch/sum_images.cuh"

namespace kerf::kernels {
namespace {

template <class T>
struct AddRepeated {
  const T* x;
  const float* addend;
  T* y;
  int64_t period;

  KERF_HOST_DEVICE void operator()(int64_t repeat, int pack) const {
    const int64_t at = repeat * period + pack * kPack;
    store(y + at, load(x + at) + load(addend + pack * kPack));
  }
};

template <class T>
struct SumOverBatch {
  const T* x;
  float* sum;
  Nhwc shape;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * shape.c + pack * kPack;
    Pack total{};
    for (int image = 0; image < shape.n; ++image) total = total + load(x + shape.offset(image, 0, 0) + at);
    store(sum + at, total);
  }
};

template <class T>
struct ScaleChannels {
  const T* x;
  const T* factors;
  SinkWriter<T> y;
  int channels;
  Divisor area;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * channels + pack * kPack;
    y.write(at, load(x + at) * load(factors + area.divide(pixel) * channels + pack * kPack));
  }
};

template <class T>
struct Products {
  const T* a;
  const T* b;
  Nhwc shape;

  KERF_HOST_DEVICE Pack operator()(int image, int pixel, int pack) const {
    const int64_t at = shape.offset(image, 0, pixel) + pack * kPack;
    return load(a + at) * load(b + at);
  }
};

}  // namespace

void add_repeated(const Tensor& x, const Tensor& addend, const Tensor& y) {
  const int64_t period = addend.numel();
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(x.view({x.numel() / period, period})),
             AddRepeated<T>{x.data<T>(), addend.data<float>(), y.data<T>(), period});
  });
}

void sum_over_batch(const Tensor& x, const Tensor& sum) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(sum), SumOverBatch<T>{x.data<T>(), sum.data<float>(), x.nhwc()});
  });
}

void scale_channels(const Tensor& x, const Tensor& factors, const GradSink& y) {
  if (!y) return;
  const Nhwc shape = x.nhwc();
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(x),
             ScaleChannels<T>{x.data<T>(), factors.data<T>(), y, shape.c, shape.h * shape.w});
  });
}

void scale_channels_factor_gradient(const Tensor& x, const Tensor& dy, const GradSink& dfactors) {
  dispatch_float(x.dtype(), [&]<class T>() {
    sum_each_image<T>(x.nhwc().size().area(), Products<T>{x.data<T>(), dy.data<T>(), x.nhwc()}, dfactors);
  });
}

}  // namespace kerf::kernels
