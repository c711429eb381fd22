// Dropout as kernels see it.
#pragma once

#include "kerf/kernels/elementwise/dropout.h"
#include "kerf/kernels/launch/divisor.h"
#include "kerf/kernels/launch/pack.h"

namespace kerf::kernels {

/// The factors that a DropMask gives to a map: 0, or 1 / (1 - rate).
class DropFactors {
 public:
  DropFactors(const DropMask& mask, Nhwc shape)
      : layer_(mask.layer),
        seed_(mask.seed.data<int64_t>()),
        unit_(mask.unit),
        rate_(mask.rate),
        boost_(1 / (1 - mask.rate)),
        area_(shape.h * shape.w),
        first_unit_(mask.part * (mask.unit == DropUnit::element ? shape.pixels() : shape.n)) {}

  KERF_HOST_DEVICE Pack apply(const Pack& x, int64_t pixel, int pack) const {
    if (rate_ == 0) return x;
    Random random = layer_.fork(*seed_).fork(first_unit_ + (unit_ == DropUnit::element ? pixel : area_.divide(pixel)));
    if (unit_ == DropUnit::image) return draw(random) * x;
    random = random.fork(pack);
    Pack factors;
#pragma unroll
    for (int lane = 0; lane < kPack; ++lane) factors[lane] = draw(random);
    return x * factors;
  }

 private:
  KERF_HOST_DEVICE float draw(Random& random) const { return random.chance(rate_) ? 0 : boost_; }

  Random layer_;
  const int64_t* seed_;
  DropUnit unit_;
  float rate_;
  float boost_;
  Divisor area_;
  int64_t first_unit_;
};

/// y = base + what is kept of x. `base` may be null.
template <class T>
struct DropAndAdd {
  const T* x;
  const T* base;
  T* y;
  int channels;
  DropFactors factors;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * channels + pack * kPack;
    const Pack kept = factors.apply(load(x + at), pixel, pack);
    store(y + at, base != nullptr ? load(base + at) + kept : kept);
  }
};

}  // namespace kerf::kernels
