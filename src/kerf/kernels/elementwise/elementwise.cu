#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/launch/sum_rows.cuh"

namespace kerf::kernels {
namespace {

template <class To, class From>
struct ScaleInto {
  SinkWriter<To> target;
  const From* source;
  int64_t count;
  float factor;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t first = pack * kPack;
    if (first + kPack <= count) {
      target.write(first, factor * load(source + first));
    } else {
      for (int64_t i = first; i < count; ++i) target.write(i, factor * source[i]);
    }
  }
};

template <class T>
struct ChannelTerms {
  const T* source;
  int channels;

  KERF_HOST_DEVICE Terms<1> operator()(int64_t pixel, int pack) const {
    return {load(source + pixel * channels + pack * kPack)};
  }
};

struct WriteTotal {
  SinkWriter<float> target;

  KERF_HOST_DEVICE void operator()(int channel, Totals<1> totals) const {
    target.write(channel, static_cast<float>(totals.of[0]));
  }
};

}  // namespace

void scale_into(const GradSink& target, const Tensor& source, float factor) {
  if (!target) return;
  const int64_t count = source.numel();
  require(target.tensor.numel() == count, "cannot put {} values into {}", count, target.tensor.numel());
  dispatch_float(target.tensor.dtype(), [&]<class To>() {
    dispatch_float(source.dtype(), [&]<class From>() {
      for_each(source.device(), {ceil_div(count, kPack)},
               ScaleInto<To, From>{target, source.data<From>(), count, factor});
    });
  });
}

void sum_pixels_into(const GradSink& target, const Tensor& source) {
  if (!target) return;
  const Grid grid = Grid::of_packs(source);
  dispatch_float(source.dtype(), [&]<class T>() {
    sum_rows(source.device(), grid, ChannelTerms<T>{source.data<T>(), grid.columns * kPack}, WriteTotal{target});
  });
}

}  // namespace kerf::kernels
