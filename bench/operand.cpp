#include "bench/operand.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/random.h"

namespace kerf::bench {
namespace {

constexpr int kPeriod = 65521;  // a prime, so that no two rows or images of a tensor are alike

}  // namespace

Operand::Operand(const Shape& shape, DType dtype, Device device, int limit)
    : period_(std::min<int64_t>(kPeriod, shape.numel())) {
  static uint64_t seed = 0;
  Random random(++seed);
  for (float& value : period_) value = dtype == DType::u8 ? random.below(limit) : (random.below(257) - 128) / 128.f;
  const Tensor host = Tensor::empty(shape, dtype);
  dispatch<float, bf16, uint8_t>(dtype, [&]<class T>() {
    const std::span<T> values = host.span<T>();
    std::ranges::transform(period_, values.begin(), [](float value) { return static_cast<T>(value); });
    for (size_t first = kPeriod; first < values.size(); first += kPeriod) {
      std::copy_n(values.begin(), std::min<size_t>(kPeriod, values.size() - first), values.begin() + first);
    }
  });
  tensor_ = host.to(device);
}

void Operand::fill_only(int channels) {
  width_ = static_cast<int>(tensor_.shape()[-1]);
  filled_ = channels;
  const Tensor host = tensor_.to(Device::cpu);
  const size_t size = size_of(host.dtype());
  for (int64_t first = 0; first < host.numel(); first += width_) {
    std::fill_n(host.bytes() + (first + filled_) * size, (width_ - filled_) * size, std::byte{0});
  }
  tensor_ = host.to(tensor_.device());
}

Nhwc locate(int64_t index, Nhwc size) {
  const int64_t pixel = index / size.c;
  return {static_cast<int>(pixel / size.w / size.h), static_cast<int>(pixel / size.w % size.h),
          static_cast<int>(pixel % size.w), static_cast<int>(index % size.c)};
}

double element(const Tensor& tensor, int64_t index) {
  const Tensor one = tensor.view({tensor.numel()}).slice(index, 1);
  return dispatch<float, bf16, uint8_t, int64_t>(one.dtype(),
                                                 [&]<class T>() -> double { return one.to_vector<T>()[0]; });
}

Tensor constant(int64_t count, float value, Device device) { return Tensor::from(std::vector(count, value), device); }

double mean_over(int64_t count, const std::function<double(int64_t)>& term) {
  double sum = 0;
  for (int64_t i = 0; i < count; ++i) sum += term(i);
  return sum / count;
}

Tensor unwritten(const Shape& shape, DType dtype, Device device) {
  Tensor tensor = Tensor::empty(shape, dtype, device);
  tensor.fill_bytes(0xff);
  return tensor;
}

void check_samples(const Tensor& result, DType precision, const std::function<double(int64_t)>& definition, int every) {
  constexpr int kSamples = 256;
  const int64_t places = result.numel() / every;
  Random random(0);
  double error = 0;
  double norm = 0;
  for (int sample = 0; sample < std::min<int64_t>(kSamples, places); ++sample) {
    const int64_t place = places <= kSamples ? sample : random.bits() % places;
    const double expected = definition(place * every);
    error += std::pow(element(result, place * every) - expected, 2);
    norm += std::pow(expected, 2);
  }
  // A few roundings to bf16; or in f32, sums of a million terms.
  const double tolerance = precision == DType::bf16 ? 5e-3 : precision == DType::f32 ? 1e-4 : 0;
  require(error <= tolerance * tolerance * norm, "wrong result: the relative error is {:.2g}", std::sqrt(error / norm));
}

}  // namespace kerf::bench
