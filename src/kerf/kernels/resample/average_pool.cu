// Bins are few and large, so the forward pass sums each as if it were an image, with many threads.
#include "kerf/kernels/launch/sum_images.cuh"
#include "kerf/kernels/resample/average_pool.h"

namespace kerf::kernels {
namespace {

struct Span {
  int begin;
  int length;
};

// An axis cut in two ways. Pixels and bins can change places: that gives the bins that hold a pixel.
struct Overlap {
  Divisor from;
  int to;

  KERF_HOST_DEVICE Span operator[](int index) const {
    const int begin = static_cast<int>(from.divide(index * to));
    return {begin, static_cast<int>(from.divide((index + 1) * to + from.value - 1)) - begin};
  }
  int longest() const { return std::min(to, ceil_div(to, from.value) + 1); }
};

struct Bins {
  Overlap rows;
  Overlap columns;

  Bins(Size bins, Size pixels) : rows{bins.height, pixels.height}, columns{bins.width, pixels.width} {}

  KERF_HOST_DEVICE float weight(int y, int x) const {
    return 1 / static_cast<float>(rows[y].length * columns[x].length);
  }
};

// Every bin is walked as if it were the largest.
template <class T>
struct BinTerms {
  const T* x;
  Nhwc input;
  Bins bins;
  PixelGrid output;
  PixelGrid largest;

  KERF_HOST_DEVICE Pack operator()(int bin, int pixel, int pack) const {
    const PixelIndex at = output[bin];
    const PixelIndex step = largest[pixel];
    const Span rows = bins.rows[at.y];
    const Span columns = bins.columns[at.x];
    if (step.y >= rows.length || step.x >= columns.length) return Pack{};
    return bins.weight(at.y, at.x) *
           load(x + input.offset(at.image, rows.begin + step.y, columns.begin + step.x) + pack * kPack);
  }
};

// One bin for all of an image, as in every block of an EfficientNet, needs no search for its pixels.
template <class T>
struct WholeImageTerms {
  const T* x;
  Nhwc input;
  float weight;

  KERF_HOST_DEVICE Pack operator()(int image, int pixel, int pack) const {
    return weight * load(x + input.offset(image, 0, pixel) + pack * kPack);
  }
};

template <class T>
struct SpreadBins {
  const T* dy;
  SinkWriter<T> dx;
  Nhwc output;
  Bins bins;
  Bins holders;
  PixelGrid input;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const PixelIndex at = input[pixel];
    const Span rows = holders.rows[at.y];
    const Span columns = holders.columns[at.x];
    Pack sum{};
    for (int y = rows.begin; y < rows.begin + rows.length; ++y) {
      for (int x = columns.begin; x < columns.begin + columns.length; ++x) {
        sum = sum + bins.weight(y, x) * load(dy + output.offset(at.image, y, x) + pack * kPack);
      }
    }
    dx.write(pixel * output.c + pack * kPack, sum);
  }
};

}  // namespace

void average_pool(const Tensor& x, const Tensor& y) {
  const Size output = y.nhwc().size();
  const Bins bins(output, x.nhwc().size());
  const Size largest{bins.rows.longest(), bins.columns.longest()};
  dispatch_float(x.dtype(), [&]<class T>() {
    if (output.area() == 1) {
      const float weight = 1 / static_cast<float>(largest.area());
      return sum_each_image<T>(largest.area(), WholeImageTerms<T>{x.data<T>(), x.nhwc(), weight}, {y});
    }
    sum_each_image<T>(largest.area(), BinTerms<T>{x.data<T>(), x.nhwc(), bins, PixelGrid(output), PixelGrid(largest)},
                      {y});
  });
}

void average_pool_backward(const Tensor& dy, const GradSink& dx) {
  const Size input = dx.tensor.nhwc().size();
  const Size output = dy.nhwc().size();
  dispatch_float(dy.dtype(), [&]<class T>() {
    for_each(dy.device(), Grid::of_packs(dx.tensor),
             SpreadBins<T>{dy.data<T>(), dx, dy.nhwc(), Bins(output, input), Bins(input, output), PixelGrid(input)});
  });
}

}  // namespace kerf::kernels
