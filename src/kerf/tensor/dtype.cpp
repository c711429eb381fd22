#include "kerf/tensor/dtype.h"

#include <array>

#include "kerf/base/error.h"

namespace kerf {

size_t size_of(DType dtype) {
  return dispatch<uint8_t, uint16_t, int32_t, int64_t, bf16, float, double>(dtype, []<class T>() { return sizeof(T); });
}

std::string_view name_of(DType dtype) {
  constexpr std::array kNames{"u8", "u16", "i32", "i64", "bf16", "f32", "f64"};
  return kNames[static_cast<int>(dtype)];
}

void fail_on_dtype(DType dtype) { fail("this operation does not take {} tensors", name_of(dtype)); }

}  // namespace kerf
