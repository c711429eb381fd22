#include "kerf/kernels/elementwise/activate.h"
#include "kerf/kernels/launch/for_each.cuh"

#include "gate.h"

namespace kerf::kernels {
namespace {

template <class T>
struct GateForward {
  const T* x;
  const T* g;
  T* y;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t at = pack * kPack;
    const Pack open = map([](float value) { return sigmoid(value); }, load(g + at));
    store(y + at, load(x + at) * open);
  }
};

template <class T>
struct GateBackward {
  const T* x;
  const T* g;
  const T* dy;
  SinkWriter<T> dx;
  SinkWriter<T> dg;

  KERF_HOST_DEVICE void operator()(int64_t pack, int /*column*/) const {
    const int64_t at = pack * kPack;
    const Pack open = map([](float value) { return sigmoid(value); }, load(g + at));
    const Pack incoming = load(dy + at);
    dx.write(at, incoming * open);
    dg.write(at, incoming * load(x + at) * (open - open * open));
  }
};

}  // namespace

void gate(const Tensor& x, const Tensor& g, const Tensor& y) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), {x.numel() / kPack}, GateForward<T>{x.data<T>(), g.data<T>(), y.data<T>()});
  });
}

void gate_backward(const Tensor& x, const Tensor& g, const Tensor& dy, const GradSink& dx, const GradSink& dg) {
  dispatch_float(x.dtype(), [&]<class T>() {
    for_each(x.device(), {x.numel() / kPack}, GateBackward<T>{x.data<T>(), g.data<T>(), dy.data<T>(), dx, dg});
  });
}

}  // namespace kerf::kernels
