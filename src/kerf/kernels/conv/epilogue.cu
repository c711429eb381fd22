#include "kerf/kernels/conv/epilogue.cuh"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

template <class T>
struct FinishInPlace {
  T* y;
  int channels;
  PackEpilogue<T> epilogue;

  KERF_HOST_DEVICE void operator()(int64_t pixel, int pack) const {
    const int64_t at = pixel * channels + pack * kPack;
    store(y + at, epilogue(load(y + at), at, pack * kPack));
  }
};

}  // namespace

void apply_epilogue(const ConvEpilogue& epilogue, const Tensor& y) {
  if (!epilogue.bias && !epilogue.goes_beyond_bias()) return;
  const Grid grid = Grid::of_packs(y);
  dispatch_float(y.dtype(), [&]<class T>() {
    for_each(y.device(), grid, FinishInPlace<T>{y.data<T>(), grid.columns * kPack, epilogue});
  });
}

}  // namespace kerf::kernels
