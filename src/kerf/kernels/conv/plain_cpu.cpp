// The three passes as their definitions read. They are last in the list, for readers and as the benchmarks' baseline.
#include <algorithm>

#include "kerf/kernels/conv/implementations.h"

namespace kerf::kernels {
namespace {

// The input pixel that an output pixel's tap reads, or -1 in the padding.
int input_of(const ConvAxis& axis, int output, int tap) {
  const int input = output * axis.stride - axis.pad + tap * axis.dilation;
  return input >= 0 && input < axis.size ? input : -1;
}

// A pixel of x, an element of y, and the tap of the filter that joins them. Each is an offset, in elements.
struct Link {
  int64_t x;
  int64_t y;
  int64_t weights;
};

struct FilterRun {
  int first;
  int count;
};

// All three passes walk the same links. A tap that lies in the padding has none.
template <class Visit>
void for_each_link(const ConvShape& shape, int image, FilterRun filters, Visit visit) {
  const Nhwc output = shape.output();
  for (int pixel = 0; pixel < output.h * output.w; ++pixel) {
    for (int tap = 0; tap < shape.y.taps * shape.x.taps; ++tap) {
      const int y = input_of(shape.y, pixel / output.w, tap / shape.x.taps);
      const int x = input_of(shape.x, pixel % output.w, tap % shape.x.taps);
      if (y < 0 || x < 0) continue;
      for (int filter = filters.first; filter < filters.first + filters.count; ++filter) {
        visit(Link{.x = shape.input().offset(image, y, x),
                   .y = output.offset(image, 0, pixel) + filter,
                   .weights = shape.weights().offset(filter, 0, tap)});
      }
    }
  }
}

template <class T>
void add_multiple(float* sums, float factor, const T* values, int count) {
#pragma omp simd
  for (int i = 0; i < count; ++i) sums[i] += factor * values[i];
}

template <class T>
float dot(const T* a, const T* b, int count) {
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int i = 0; i < count; ++i) sum += a[i] * b[i];
  return sum;
}

template <class T>
void store_sums(const std::vector<float>& sums, const Tensor& result) {
  std::ranges::transform(sums, result.data<T>(), [](float sum) { return T(sum); });
}

template <class T>
void forward_pass(const ConvShape& shape, const ConvTensors& tensors) {
  const T* x = tensors.x.data<T>();
  const T* weights = tensors.weights.data<T>();
  const float* bias = tensors.epilogue.bias.data<float>();
  std::vector<float> y(tensors.y.numel());
  for (size_t i = 0; bias != nullptr && i < y.size(); ++i) y[i] = bias[i % shape.filters];
#pragma omp parallel for
  for (int image = 0; image < shape.batch; ++image) {
    for_each_link(shape, image, {0, shape.filters},
                  [&](Link link) { y[link.y] += dot(&x[link.x], &weights[link.weights], shape.channels); });
  }
  store_sums<T>(y, tensors.y);
  ConvEpilogue beyond_bias = tensors.epilogue;
  beyond_bias.bias = {};
  apply_epilogue(beyond_bias, tensors.y);
}

template <class T>
void input_gradient_pass(const ConvShape& shape, const ConvTensors& tensors) {
  const T* dy = tensors.y.data<T>();
  const T* weights = tensors.weights.data<T>();
  std::vector<float> dx(tensors.x.numel());
  if (tensors.accumulate) std::ranges::copy(tensors.x.span<T>(), dx.begin());
#pragma omp parallel for
  for (int image = 0; image < shape.batch; ++image) {
    for_each_link(shape, image, {0, shape.filters},
                  [&](Link link) { add_multiple(&dx[link.x], dy[link.y], &weights[link.weights], shape.channels); });
  }
  store_sums<T>(dx, tensors.x);
}

// All images add to every weight, so here the threads share out the filters.
template <class T>
void weight_gradient_pass(const ConvShape& shape, const ConvTensors& tensors) {
  const T* x = tensors.x.data<T>();
  const T* dy = tensors.y.data<T>();
  auto* dw = tensors.weights.data<float>();
  tensors.weights.fill_bytes(0);
#pragma omp parallel for
  for (int filter = 0; filter < shape.filters; ++filter) {
    for (int image = 0; image < shape.batch; ++image) {
      for_each_link(shape, image, {filter, 1},
                    [&](Link link) { add_multiple(&dw[link.weights], dy[link.y], &x[link.x], shape.channels); });
    }
  }
}

void run_pass(const ConvProblem& problem, const ConvTensors& tensors) {
  dispatch_float(problem.dtype, [&]<class T>() {
    if (problem.pass == ConvPass::forward) forward_pass<T>(problem.shape, tensors);
    if (problem.pass == ConvPass::input_gradient) input_gradient_pass<T>(problem.shape, tensors);
    if (problem.pass == ConvPass::weight_gradient) weight_gradient_pass<T>(problem.shape, tensors);
  });
}

}  // namespace

std::vector<ConvImplementation> plain_cpu_convolutions() {
  return {{.name = "plain_cpu",
           .supports = [](const ConvProblem& problem) { return problem.device == Device::cpu; },
           .run = run_pass}};
}

}  // namespace kerf::kernels
