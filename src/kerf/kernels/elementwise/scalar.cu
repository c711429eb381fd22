#include "kerf/kernels/elementwise/scalar.h"
#include "kerf/kernels/launch/for_each.cuh"

namespace kerf::kernels {
namespace {

struct MultiplyScalars {
  const float* a;
  const float* b;
  SinkWriter<float> product;

  KERF_HOST_DEVICE void operator()(int64_t /*row*/, int /*column*/) const { product.write(0, *a * *b); }
};

}  // namespace

void multiply_scalars(const Tensor& a, const Tensor& b, const GradSink& product) {
  for_each(a.device(), {}, MultiplyScalars{a.data<float>(), b.data<float>(), product});
}

}  // namespace kerf::kernels
