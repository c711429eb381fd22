// What code shared by the CPU and the GPU needs.
#pragma once

#include <cstdint>

#ifdef __CUDACC__
#define KERF_HOST_DEVICE __host__ __device__ __forceinline__
#else
#define KERF_HOST_DEVICE __attribute__((always_inline)) inline
#endif

namespace kerf {

template <class A, class B>
KERF_HOST_DEVICE constexpr auto ceil_div(A a, B b) {
  return (a + b - 1) / b;
}

template <class A, class B>
KERF_HOST_DEVICE constexpr auto round_up(A a, B b) {
  return ceil_div(a, b) * b;
}

/// The extent of an image. Height comes first everywhere in kerf.
struct Size {
  int height = 0;
  int width = 0;

  KERF_HOST_DEVICE constexpr int64_t area() const { return int64_t{height} * width; }
  bool operator==(const Size&) const = default;
};

}  // namespace kerf
