#include <cmath>

#include "kerf/kernels/consistency/perturb.h"
#include "kerf/kernels/elementwise/broadcast.h"
#include "kerf/kernels/launch/for_each_row.cuh"
#include "kerf/kernels/launch/sum_images.cuh"
#include "kerf/kernels/resample/resize_axis.h"

namespace kerf::kernels {
namespace {

KERF_HOST_DEVICE Pack uniform_pack(Random random, float centre, float reach) {
  Pack values;
#pragma unroll
  for (int lane = 0; lane < kPack; ++lane) values[lane] = centre + random.uniform(-reach, reach);
  return values;
}

template <class T>
struct MaskPixels {
  const T* x;
  const uint8_t* mask;
  SinkWriter<T> y;
  int channels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * channels + pack * kPack;
    y.write(at, mask[pixel] != 0 ? load(x + at) : Pack{});
  }
};

template <class T>
struct Jitter {
  const T* x;
  SinkWriter<T> y;
  Nhwc shape;
  float reach;
  Draws draws;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const Pack factors = uniform_pack(draws.of(pack), 1, reach);
    for (int image = 0; image < shape.n; ++image) {
      const int64_t at = shape.offset(image, 0, 0) + pack * kPack;
      y.write(at, load(x + at) * factors);
    }
  }
};

struct RegionMask {
  const uint8_t* labels;
  Nhwc shape;
  ResizeAxis rows;
  ResizeAxis columns;
  PixelGrid outputs;
  Region region;
  uint8_t* mask;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int /*column*/) const {
    const PixelIndex at = outputs[pixel];
    const int label = labels[shape.offset(at.image, rows.taps(at.y).first, columns.taps(at.x).first)];
    mask[pixel] = (label == 0) == (region == Region::background) ? 1 : 0;
  }
};

template <class T>
struct ChannelMeans {
  const T* x;
  float* means;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const float mean = row.mean([&](int pack) { return load(x + (row.index * row.columns + pack) * kPack); });
    if (row.is_leader()) means[row.index] = mean;
  }
};

struct RowMaxima {
  const float* values;
  int length;
  float* maxima;

  KERF_HOST_DEVICE void operator()(int64_t row, int /*column*/) const {
    float highest = -INFINITY;
    for (int i = 0; i < length; ++i) highest = fmaxf(highest, values[row * length + i]);
    maxima[row] = highest;
  }
};

Tensor maxima_along_last_axis(const Tensor& values, const Shape& result) {
  Tensor maxima = Tensor::empty(result, DType::f32, values.device());
  for_each(values.device(), {maxima.numel()},
           RowMaxima{values.data<float>(), static_cast<int>(values.shape()[-1]), maxima.data<float>()});
  return maxima;
}

struct QuietMask {
  const float* means;
  const float* peaks;
  int area;
  float least;
  float most;
  Draws draws;
  uint8_t* mask;

  KERF_HOST_DEVICE void operator()(int64_t image, int pixel) const {
    const float share = draws.of(0).uniform(least, most);
    mask[image * area + pixel] = means[image * area + pixel] < share * peaks[image] ? 1 : 0;
  }
};

template <class T>
struct RandomDirection {
  T* direction;
  Draws draws;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    store(direction + pack * kPack, uniform_pack(draws.of(pack), 0, 0.5f));
  }
};

template <class T>
struct Squares {
  const T* x;
  Nhwc shape;

  KERF_HOST_DEVICE Pack operator()(int image, int pixel, int pack) const {
    const Pack values = load(x + shape.offset(image, 0, pixel) + pack * kPack);
    return values * values;
  }
};

template <class T>
struct InverseLengths {
  const float* squares;
  T* factors;

  template <class Row>
  KERF_HOST_DEVICE void operator()(const Row& row) const {
    const int channels = row.columns * kPack;
    const float mean = row.mean([&](int pack) { return load(squares + row.index * channels + pack * kPack); });
    const float factor = 1 / (sqrtf(mean * static_cast<float>(channels)) + 1e-8f);
    row.each([&](int pack) { store(factors + row.index * channels + pack * kPack, map([&] { return factor; })); });
  }
};

}  // namespace

void mask_pixels(const Tensor& x, const Tensor& mask, const GradSink& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(x), MaskPixels<T>{x.data<T>(), mask.data<uint8_t>(), y, x.nhwc().c});
  });
}

void jitter(const Tensor& x, float reach, Draws draws, const GradSink& y) {
  const Nhwc shape = x.nhwc();
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), {shape.size().area() * shape.c / kPack}, Jitter<T>{x.data<T>(), y, shape, reach, draws});
  });
}

Tensor region_mask(const Tensor& labels, Region region, Size size) {
  const Nhwc shape = labels.nhwc();
  Tensor mask = Tensor::empty({shape.n, size.height, size.width, 1}, DType::u8, labels.device());
  for_each(mask.device(), {mask.numel()},
           RegionMask{.labels = labels.data<uint8_t>(),
                      .shape = shape,
                      .rows = ResizeAxis(shape.h, size.height, Interpolation::nearest),
                      .columns = ResizeAxis(shape.w, size.width, Interpolation::nearest),
                      .outputs = PixelGrid(size),
                      .region = region,
                      .mask = mask.data<uint8_t>()});
  return mask;
}

Tensor quiet_mask(const Tensor& x, float least, float most, Draws draws) {
  const Nhwc shape = x.nhwc();
  const Tensor means = Tensor::empty({shape.n, shape.h, shape.w}, DType::f32, x.device());
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each_row(x.device(), Grid::of_packs(x), ChannelMeans<T>{x.data<T>(), means.data<float>()});
  });
  const Tensor peaks = maxima_along_last_axis(maxima_along_last_axis(means, {shape.n, shape.h}), {shape.n});
  Tensor mask = Tensor::empty(x.shape().with(-1, 1), DType::u8, x.device());
  const int area = shape.h * shape.w;
  for_each(x.device(), {shape.n, area},
           QuietMask{means.data<float>(), peaks.data<float>(), area, least, most, draws, mask.data<uint8_t>()});
  return mask;
}

Tensor random_direction(const Tensor& x, Draws draws) {
  Tensor direction = Tensor::empty_like(x);
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), {x.numel() / kPack}, RandomDirection<T>{direction.data<T>(), draws});
  });
  return direction;
}

Tensor unit_images(const Tensor& x) {
  const Nhwc shape = x.nhwc();
  const Tensor squares = Tensor::empty({shape.n, 1, 1, shape.c}, DType::f32, x.device());
  const Tensor factors = Tensor::empty(squares.shape(), x.dtype(), x.device());
  dispatch_float(x.dtype(), [&]<class T>() {
    sum_each_image<float>(shape.size().area(), Squares<T>{x.data<T>(), shape}, {squares});
    for_each_row(x.device(), Grid::of_packs(squares), InverseLengths<T>{squares.data<float>(), factors.data<T>()});
  });
  Tensor unit = Tensor::empty_like(x);
  scale_channels(x, factors, {unit});
  return unit;
}

}  // namespace kerf::kernels
