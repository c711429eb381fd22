#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

struct Mask {
  Random layer;
  const int64_t* seed;
  DropUnit unit;
  float rate;
  float boost;
  Divisor area;
  int64_t first_unit;

  KERF_HOST_DEVICE Pack operator()(int64_t pixel, int pack) const {
    Random random = layer.fork(*seed).fork(first_unit + (unit == DropUnit::element ? pixel : area.divide(pixel)));
    if (unit == DropUnit::image) return map([factor = draw(random)] { return factor; });
    random = random.fork(pack);
    Pack factors;
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) factors[lane] = draw(random);
    return factors;
  }

  KERF_HOST_DEVICE float draw(Random& random) const { return random.chance(rate) ? 0 : boost; }
};

template <class T>
struct Dropout {
  const T* x;
  const T* base;
  T* y;
  int channels;
  Mask mask;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * channels + pack * kPack;
    const Pack kept = load(x + at) * mask(pixel, pack);
    store(y + at, base != nullptr ? load(base + at) + kept : kept);
  }
};

}  // namespace

void dropout(const Tensor& x, const DropMask& mask, const Tensor& base, const Tensor& y) {
  const Nhwc shape = x.nhwc();
  const Mask drawn{.layer = mask.layer,
                   .seed = mask.seed.data<int64_t>(),
                   .unit = mask.unit,
                   .rate = mask.rate,
                   .boost = 1 / (1 - mask.rate),
                   .area = shape.h * shape.w,
                   .first_unit = mask.part * (mask.unit == DropUnit::element ? shape.pixels() : shape.n)};
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(x), Dropout<T>{x.data<T>(), base.data<T>(), y.data<T>(), shape.c, drawn});
  });
}

}  // namespace kerf::kernels
