#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>

#include "kerf/base/portable.h"

namespace kerf {

template <class To, class From>
KERF_HOST_DEVICE To bit_cast(From from) {  // std::bit_cast is not available in device code
  static_assert(sizeof(To) == sizeof(From));
  To to;
  memcpy(static_cast<void*>(&to), &from, sizeof(to));
  return to;
}

/// The upper half of a float: its whole range, with 8 bits of precision.
struct bf16 {
  uint16_t bits;

  bf16() = default;
  /// Rounds to nearest, ties to even.
  KERF_HOST_DEVICE explicit bf16(float value) {
    constexpr uint32_t kNan = 0x7fff;
    const auto wide = bit_cast<uint32_t>(value);
    bits = static_cast<uint16_t>(value != value ? kNan : (wide + 0x7fff + (wide >> 16 & 1)) >> 16);
  }
  KERF_HOST_DEVICE operator float() const { return bit_cast<float>(uint32_t{bits} << 16); }
};

enum class DType { u8, u16, i32, i64, bf16, f32, f64 };

size_t size_of(DType dtype);
std::string_view name_of(DType dtype);

template <class T>
constexpr DType dtype_of() {
  if constexpr (std::is_same_v<T, uint8_t>) return DType::u8;
  if constexpr (std::is_same_v<T, uint16_t>) return DType::u16;
  if constexpr (std::is_same_v<T, int32_t>) return DType::i32;
  if constexpr (std::is_same_v<T, int64_t>) return DType::i64;
  if constexpr (std::is_same_v<T, bf16>) return DType::bf16;
  if constexpr (std::is_same_v<T, float>) return DType::f32;
  if constexpr (std::is_same_v<T, double>) return DType::f64;
}

[[noreturn]] void fail_on_dtype(DType dtype);

/// Calls `visit.template operator()<T>()` for the T among Types that `dtype` names:
///
///     dispatch<uint8_t, uint16_t>(image.dtype(), [&]<class T>() { use(image.data<T>()); });
template <class First, class... Rest, class Visit>
decltype(auto) dispatch(DType dtype, Visit&& visit) {
  if (dtype == dtype_of<First>()) return visit.template operator()<First>();
  if constexpr (sizeof...(Rest) > 0) {
    return dispatch<Rest...>(dtype, visit);
  } else {
    fail_on_dtype(dtype);
  }
}

/// `dispatch` over the two types of activations.
template <class Visit>
decltype(auto) dispatch_float(DType dtype, Visit&& visit) {
  return dispatch<float, bf16>(dtype, visit);
}

}  // namespace kerf
