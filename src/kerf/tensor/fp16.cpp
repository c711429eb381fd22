#include "kerf/tensor/fp16.h"

#include <algorithm>
#include <limits>

namespace kerf {
namespace {

float widen(uint16_t bits) {
  constexpr uint32_t kSign = 0x8000;
  constexpr uint32_t kInfinity = 0x7c00;
  const uint32_t exponent_and_fraction = bits & ~kSign;
  // Placed in a float's fields, the number is short by the difference of the two exponent biases, 127 - 15.
  float magnitude = bit_cast<float>(exponent_and_fraction << 13) * 0x1p112f;
  if (exponent_and_fraction == kInfinity) magnitude = std::numeric_limits<float>::infinity();
  if (exponent_and_fraction > kInfinity) magnitude = std::numeric_limits<float>::quiet_NaN();
  return (bits & kSign) != 0 ? -magnitude : magnitude;
}

}  // namespace

Tensor widen_fp16(const Tensor& bits) {
  const Tensor values = Tensor::empty(bits.shape(), DType::f32);
  std::ranges::transform(bits.span<uint16_t>(), values.data<float>(), widen);
  return values;
}

}  // namespace kerf
