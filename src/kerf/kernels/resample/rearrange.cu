#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/resample/rearrange.h"

namespace kerf::kernels {
namespace {

constexpr int kSquare = 4;  // the pixels that one becomes

template <class T>
struct PixelShuffle {
  const T* x;
  T* y;
  Nhwc input;
  PixelGrid outputs;
  int channels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = outputs[pixel];
    const T* source = x + input.offset(at.image, at.y / 2, at.x / 2);
    Pack values{};
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) {
      const int channel = (pack * kPack + lane) * kSquare + at.y % 2 * 2 + at.x % 2;
      if (channel < input.c) values[lane] = source[channel];
    }
    store(y + pixel * channels + pack * kPack, values);
  }
};

template <class T>
struct PixelShuffleBackward {
  const T* dy;
  SinkWriter<T> dx;
  Nhwc output;
  PixelGrid inputs;
  int channels;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = inputs[pixel];
    const T* corner = dy + output.offset(at.image, 2 * at.y, 2 * at.x) + pack * kPack / kSquare;
    Pack gradient;
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) {
      gradient[lane] = corner[output.offset(0, lane / 2 % 2, lane % 2) + lane / kSquare];
    }
    dx.write(pixel * channels + pack * kPack, gradient);
  }
};

KERF_HOST_DEVICE int mirror_image(int position, int side) { return 2 * (side - 1) - position; }

template <class T>
struct Reflect {
  const T* x;
  T* y;
  Nhwc input;
  PixelGrid outputs;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = outputs[pixel];
    const int row = std::min(at.y, mirror_image(at.y, input.h));
    const int column = std::min(at.x, mirror_image(at.x, input.w));
    store(y + pixel * input.c + pack * kPack, load(x + input.offset(at.image, row, column) + pack * kPack));
  }
};

template <class T>
struct ReflectBackward {
  const T* dy;
  SinkWriter<T> dx;
  Nhwc output;
  PixelGrid inputs;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = inputs[pixel];
    const auto read = [&](int row, int column) {
      return load(dy + output.offset(at.image, row, column) + pack * kPack);
    };
    const auto with_mirrored_column = [&](int row) {
      const int column = mirror_image(at.x, inputs.width.value);
      return column != at.x && column < output.w ? read(row, at.x) + read(row, column) : read(row, at.x);
    };
    const int row = mirror_image(at.y, inputs.height.value);
    Pack sum = with_mirrored_column(at.y);
    if (row != at.y && row < output.h) sum = sum + with_mirrored_column(row);
    dx.write(pixel * output.c + pack * kPack, sum);
  }
};

}  // namespace

void pixel_shuffle(const Tensor& x, const Tensor& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(y),
             PixelShuffle<T>{x.data<T>(), y.data<T>(), x.nhwc(), PixelGrid(y.nhwc().size()), y.nhwc().c});
  });
}

void pixel_shuffle_backward(const Tensor& dy, const GradSink& dx) {
  const Nhwc input = dx.tensor.nhwc();
  dispatch_float(dy.dtype(), [&]<class T>() {
    for_each(dy.device(), Grid::of_packs(dx.tensor),
             PixelShuffleBackward<T>{dy.data<T>(), dx, dy.nhwc(), PixelGrid(input.size()), input.c});
  });
}

void reflect(const Tensor& x, const Tensor& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(y), Reflect<T>{x.data<T>(), y.data<T>(), x.nhwc(), PixelGrid(y.nhwc().size())});
  });
}

void reflect_backward(const Tensor& dy, const GradSink& dx) {
  dispatch_float(dy.dtype(), [&]<class T>() {
    for_each(dy.device(), Grid::of_packs(dx.tensor),
             ReflectBackward<T>{dy.data<T>(), dx, dy.nhwc(), PixelGrid(dx.tensor.nhwc().size())});
  });
}

}  // namespace kerf::kernels
