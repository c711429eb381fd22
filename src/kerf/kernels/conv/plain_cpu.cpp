// The three passes as their definitions read. A build without oneDNN runs on these.
#include <algorithm>

#include "kerf/kernels/conv/implementations.h"

namespace kerf::kernels {
namespace {

// The input pixel that an output pixel's tap reads, or -1 in the padding.
int input_of(const ConvAxis& axis, int output, int tap) {
  const int input = output * axis.stride - axis.pad + tap * axis.dilation;
  return input >= 0 && input < axis.size ? input : -1;
}

// Calls visit(x offset, y offset, tap offset) for every output pixel of an image, and each tap that lies inside it.
template <class Visit>
void for_each_link(const ConvShape& shape, int image, Visit visit) {
  const Nhwc output = shape.output();
  for (int pixel = 0; pixel < output.h * output.w; ++pixel) {
    for (int tap = 0; tap < shape.y.taps * shape.x.taps; ++tap) {
      const int y = input_of(shape.y, pixel / output.w, tap / shape.x.taps);
      const int x = input_of(shape.x, pixel % output.w, tap % shape.x.taps);
      if (y >= 0 && x >= 0)
        visit(shape.input().offset(image, y, x), output.offset(image, 0, pixel), tap * shape.channels);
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
void run_pass(const ConvProblem& problem, const ConvTensors& tensors) {
  const ConvShape& shape = problem.shape;
  const int64_t filter_size = shape.weights().offset(1, 0, 0);
  T* x = tensors.x.data<T>();
  T* y = tensors.y.data<T>();

  if (problem.pass == ConvPass::weight_gradient) {
    tensors.weights.fill_bytes(0);
    auto* dw = tensors.weights.data<float>();
#pragma omp parallel for
    for (int k = 0; k < shape.filters; ++k) {
      for (int image = 0; image < shape.batch; ++image) {
        for_each_link(shape, image, [&](int64_t in, int64_t out, int tap) {
          add_multiple(dw + k * filter_size + tap, y[out + k], x + in, shape.channels);
        });
      }
    }
    return;
  }

  const bool forward = problem.pass == ConvPass::forward;
  const std::span<T> result = (forward ? tensors.y : tensors.x).span<T>();
  const T* weights = tensors.weights.data<T>();
  const float* bias = tensors.epilogue.bias.data<float>();
  std::vector<float> sums(result.size());
  for (size_t i = 0; i < sums.size(); ++i) {
    if (bias != nullptr) sums[i] = bias[i % shape.filters];
    if (tensors.accumulate) sums[i] = result[i];
  }
#pragma omp parallel for
  for (int image = 0; image < shape.batch; ++image) {
    for_each_link(shape, image, [&](int64_t in, int64_t out, int tap) {
      for (int k = 0; k < shape.filters; ++k) {
        const T* filter = weights + k * filter_size + tap;
        if (forward) {
          sums[out + k] += dot(x + in, filter, shape.channels);
        } else {
          add_multiple(&sums[in], y[out + k], filter, shape.channels);
        }
      }
    });
  }
  std::ranges::transform(sums, result.begin(), [](float sum) { return T(sum); });
  if (forward)
    apply_epilogue({.residual = tensors.epilogue.residual, .activation = tensors.epilogue.activation}, tensors.y);
}

}  // namespace

std::vector<ConvImplementation> plain_cpu_convolutions() {
  return {{.name = "plain_cpu",
           .supports = [](const ConvProblem& problem) { return problem.device == Device::cpu; },
           .run =
               [](const ConvProblem& problem, const ConvTensors& tensors) {
                 dispatch_float(problem.dtype, [&]<class T>() { run_pass<T>(problem, tensors); });
               }}};
}

}  // namespace kerf::kernels
