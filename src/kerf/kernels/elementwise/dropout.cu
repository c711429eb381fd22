#include "kerf/kernels/elementwise/dropout.cuh"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {

void dropout(const Tensor& x, const DropMask& mask, const Tensor& base, const Tensor& y) {
  const Nhwc shape = x.nhwc();
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), Grid::of_packs(x),
             DropAndAdd<T>{x.data<T>(), base.data<T>(), y.data<T>(), shape.c, DropFactors(mask, shape)});
  });
}

}  // namespace kerf::kernels
