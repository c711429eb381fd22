#include "kerf/train/profile/limits.h"

#include <functional>

#include "kerf/base/log.h"
#include "kerf/base/random.h"
#include "kerf/kernels/conv/conv_work.h"
#include "kerf/kernels/elementwise/elementwise.h"

namespace kerf {
namespace {

double seconds_per_call(Device device, const std::function<void()>& call) {
  constexpr double kLeastSeconds = 0.25;
  call();
  for (int calls = 1;; calls *= 2) {
    synchronize(device);
    const Stopwatch stopwatch;
    for (int i = 0; i < calls; ++i) call();
    synchronize(device);
    if (stopwatch.seconds() >= kLeastSeconds) return stopwatch.seconds() / calls;
  }
}

// A card draws less power for zeros, and then runs faster than it would on real work.
Tensor noise_like(const Shape& shape, Compute compute) {
  std::vector<float> values(shape.numel());
  Random random(0);
  for (float& value : values) value = random.uniform(-1, 1);
  Tensor noise = Tensor::empty(shape, compute.dtype, compute.device);
  kernels::scale_into({noise}, Tensor::from(values, shape, compute.device));
  return noise;
}

}  // namespace

double measure_flops(Compute compute) {
  // On a CPU a 3x3 filter would go Winograd's way, and seem to beat the hardware.
  const bool is_gpu = compute.device == Device::cuda;
  const kernels::ConvAxis axis{.size = 64, .taps = is_gpu ? 3 : 1, .pad = is_gpu ? 1 : 0};
  const kernels::ConvShape shape{.batch = is_gpu ? 32 : 2, .channels = 512, .filters = 512, .y = axis, .x = axis};
  const kernels::ConvTensors tensors{.x = noise_like(shape.input(), compute),
                                     .weights = noise_like(shape.weights(), compute),
                                     .y = Tensor::empty(shape.output(), compute.dtype, compute.device)};
  return kernels::work_of({.shape = shape}).flops /
         seconds_per_call(compute.device, [&] { kernels::convolve(kernels::ConvPass::forward, shape, tensors); });
}

double measure_bandwidth(Device device) {
  const Tensor source = Tensor::zeros({64 << 20}, DType::f32, device);
  const Tensor target = Tensor::empty_like(source);
  const double by_the_runtime = seconds_per_call(device, [&] { target.copy_from(source); });
  const double by_a_kernel = seconds_per_call(device, [&] { kernels::scale_into({target}, source); });
  return 2 * static_cast<double>(source.byte_count()) / std::min(by_the_runtime, by_a_kernel);
}

}  // namespace kerf
