// The backward pass gathers from the outputs that read a pixel. Scattering would need atomics, whose order varies.
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/sum_images.cuh"
#include "kerf/kernels/resample/resize.h"
#include "kerf/kernels/resample/resize_axis.h"
#include "kerf/kernels/resample/resize_sum.h"

namespace kerf::kernels {
namespace {

struct Resizing {
  Nhwc input;
  Nhwc output;
  ResizeAxis down;
  ResizeAxis across;

  Resizing(const Tensor& x, const Tensor& y, Interpolation interpolation)
      : input(x.nhwc()),
        output(y.nhwc()),
        down(input.h, output.h, interpolation),
        across(input.w, output.w, interpolation) {}
};

template <class T>
struct Resized {
  const T* x;
  Resizing resizing;

  KERF_HOST_DEVICE Pack operator()(PixelIndex at, int pack) const {
    const ResizeAxis::Taps rows = resizing.down.taps(at.y);
    const ResizeAxis::Taps columns = resizing.across.taps(at.x);
    const auto read = [&](int row, int column) {
      return load(x + resizing.input.offset(at.image, row, column) + pack * kPack);
    };
    const auto blend_row = [&](int row) {
      return (1 - columns.weight) * read(row, columns.first) + columns.weight * read(row, columns.second);
    };
    if (!resizing.down.blends() && !resizing.across.blends()) return read(rows.first, columns.first);
    return (1 - rows.weight) * blend_row(rows.first) + rows.weight * blend_row(rows.second);
  }
};

/// Stores the sum of so many resized maps.
template <class T, int Count>
struct Resize {
  Resized<T> maps[Count];
  T* y;
  PixelGrid outputs;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = outputs[pixel];
    Pack sum = maps[0](at, pack);
#pragma unroll
    for (int i = 1; i < Count; ++i) sum = sum + maps[i](at, pack);
    store(y + pixel * maps[0].resizing.output.c + pack * kPack, sum);
  }
};

template <class T>
struct ResizeBackward {
  const T* dy;
  SinkWriter<T> dx;
  Resizing resizing;
  PixelGrid inputs;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = inputs[pixel];
    const ResizeAxis::Range rows = resizing.down.readers(at.y);
    const ResizeAxis::Range columns = resizing.across.readers(at.x);
    Pack sum{};
    for (int row = rows.begin; row < rows.end; ++row) {
      const float row_weight = resizing.down.weight(row, at.y);
      for (int column = columns.begin; column < columns.end; ++column) {
        const float weight = row_weight * resizing.across.weight(column, at.x);
        sum = sum + weight * load(dy + resizing.output.offset(at.image, row, column) + pack * kPack);
      }
    }
    dx.write(pixel * resizing.input.c + pack * kPack, sum);
  }
};

// The usual case in a U-Net, without the search for readers: each input was copied to a square of `Factor` a side.
template <class T, int Factor>
struct RepeatBackward {
  ResizeBackward<T> general;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = general.inputs[pixel];
    const Nhwc& output = general.resizing.output;
    const T* corner = general.dy + output.offset(at.image, at.y * Factor, at.x * Factor) + pack * kPack;
    Pack sum = load(corner);
#pragma unroll
    for (int i = 1; i < Factor * Factor; ++i) sum = sum + load(corner + output.offset(0, i / Factor, i % Factor));
    general.dx.write(pixel * general.resizing.input.c + pack * kPack, sum);
  }
};

// A map of one pixel, as after a global pool, is read by every output: too many for one thread to gather.
template <class T>
struct EveryOutput {
  const T* dy;
  Nhwc output;

  KERF_HOST_DEVICE Pack operator()(int image, int pixel, int pack) const {
    return load(dy + output.offset(image, 0, pixel) + pack * kPack);
  }
};

}  // namespace

void resize(const Tensor& x, Interpolation interpolation, const Tensor& y, int first_channel) {
  const Resizing resizing(x, y, interpolation);
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), {resizing.output.pixels(), Grid::of_packs(x).columns},
             Resize<T, 1>{{{x.data<T>(), resizing}}, y.data<T>() + first_channel, PixelGrid(resizing.output.size())});
  });
}

void resize_sum(const std::array<Tensor, 4>& levels, Interpolation interpolation, const Tensor& y) {
  dispatch_float(y.dtype(), [&]<class T>() {
    const auto level = [&](int i) { return Resized<T>{levels[i].data<T>(), {levels[i], y, interpolation}}; };
    for_each(y.device(), Grid::of_packs(y),
             Resize<T, 4>{{level(0), level(1), level(2), level(3)}, y.data<T>(), PixelGrid(y.nhwc().size())});
  });
}

void resize_backward(const Tensor& dy, Interpolation interpolation, const GradSink& dx, int first_channel) {
  if (!dx) return;
  const Resizing resizing(dx.tensor, dy, interpolation);
  const Grid grid = Grid::of_packs(dx.tensor);
  const auto grows_by = [&](int factor) {
    return resizing.output.size() == Size{resizing.input.h * factor, resizing.input.w * factor};
  };
  dispatch_float(dy.dtype(), [&]<class T>() {
    const ResizeBackward<T> general{dy.data<T>() + first_channel, dx, resizing, PixelGrid(resizing.input.size())};
    if (grows_by(1)) {
      for_each(dy.device(), grid, RepeatBackward<T, 1>{general});
    } else if (grows_by(2) && interpolation == Interpolation::nearest) {
      for_each(dy.device(), grid, RepeatBackward<T, 2>{general});
    } else if (resizing.input.size().area() == 1) {
      sum_each_image<T>(resizing.output.size().area(), EveryOutput<T>{general.dy, resizing.output}, dx);
    } else {
      for_each(dy.device(), grid, general);
    }
  });
}

}  // namespace kerf::kernels
