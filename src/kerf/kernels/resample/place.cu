#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"
#include "kerf/kernels/resample/place.h"

namespace kerf::kernels {
namespace {

template <class T>
struct Place {
  const T* x;
  SinkWriter<T> y;
  Nhwc input;
  PixelGrid output;
  int channels;
  Placement placement;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = output[pixel];
    const int row = at.y - placement.y;
    const int column = at.x - placement.x;
    Pack values{};
    if (row >= 0 && row < input.h && column >= 0 && column < input.w) {
      const T* source = x + input.offset(at.image, row, column);
#pragma unroll
      for (int lane = 0; lane < kPack; ++lane) {
        const int channel = pack * kPack + lane - placement.channel;
        if (channel >= 0 && channel < input.c) values[lane] = source[channel];
      }
    }
    y.write(pixel * channels + pack * kPack, values);
  }
};

}  // namespace

void place(const Tensor& x, Placement placement, const GradSink& y) {
  const Nhwc output = y.tensor.nhwc();
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(y.tensor),
             Place<T>{x.data<T>(), y, x.nhwc(), PixelGrid(output.size()), output.c, placement});
  });
}

}  // namespace kerf::kernels
