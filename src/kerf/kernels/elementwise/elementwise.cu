#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/kernels/launch/sum_rows.cuh"

namespace kerf::kernels {
namespace {

struct Fill {
  float* target;
  float value;

  KERF_HOST_DEVICE void operator()(int64_t index, int /*column*/) const { target[index] = value; }
};

// result = base + factor * source, where the base is optional and may be the result itself.
template <class To, class From>
struct AddScaled {
  To* result;
  const To* base;
  const From* source;
  int64_t count;
  float factor;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t first = pack * kPack;
    if (first + kPack <= count) {
      const Pack scaled = factor * load(source + first);
      store(result + first, base != nullptr ? load(base + first) + scaled : scaled);
      return;
    }
    for (int64_t i = first; i < count; ++i) result[i] = To(factor * source[i] + (base != nullptr ? float{base[i]} : 0));
  }
};

template <class T>
struct ChannelTerms {
  const T* source;
  int channels;

  KERF_HOST_DEVICE Terms<1> operator()(int64_t pixel, int pack) const {
    return {{load(source + pixel * channels + pack * kPack)}};
  }
};

struct WriteTotal {
  SinkWriter<float> target;

  KERF_HOST_DEVICE void operator()(int channel, Totals<1> totals) const {
    target.write(channel, static_cast<float>(totals.of[0]));
  }
};

}  // namespace

void fill(const Tensor& target, float value) {
  for_each(target.device(), {target.numel()}, Fill{target.data<float>(), value});
}

void add(const Tensor& a, const Tensor& b, float factor, const Tensor& sum) {
  const int64_t count = b.numel();
  require(sum.numel() == count, "cannot put {} values into {}", count, sum.numel());
  dispatch_float(sum.dtype(), [&]<class To>() {
    dispatch_float(b.dtype(), [&]<class From>() {
      for_each(sum.device(), {ceil_div(count, kPack)},
               AddScaled<To, From>{sum.data<To>(), a.data<To>(), b.data<From>(), count, factor});
    });
  });
}

void scale_into(const GradSink& target, const Tensor& source, float factor) {
  if (target) add(target.accumulate ? target.tensor : Tensor(), source, factor, target.tensor);
}

void sum_pixels_into(const GradSink& target, const Tensor& source) {
  if (!target) return;
  const Grid grid = Grid::of_packs(source);
  dispatch_float(source.dtype(), [&]<class T>() {
    sum_rows(source.device(), grid, ChannelTerms<T>{source.data<T>(), grid.columns * kPack}, WriteTotal{target});
  });
}

}  // namespace kerf::kernels
