// The CUDA language in plain C++: stands in for the file of this name in src/.
#pragma once

#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"

#include "emulator/block.h"
#include "emulator/memory.h"
#include "emulator/warp.h"

// NOLINTBEGIN(bugprone-reserved-identifier, readability-identifier-naming): the names are CUDA's
#define __global__
#define __device__
#define __host__
#define __forceinline__ inline
#define __grid_constant__
#define __launch_bounds__(...)
#define __align__(bytes) alignas(bytes)

static constexpr const kerf::gpu::Extent& threadIdx = kerf::emulator::position.thread;
static constexpr const kerf::gpu::Extent& blockIdx = kerf::emulator::position.block;
static constexpr const kerf::gpu::Extent& blockDim = kerf::emulator::position.launch.block;
static constexpr const kerf::gpu::Extent& gridDim = kerf::emulator::position.launch.grid;

namespace kerf::emulator {

template <class T>
struct alignas(2 * sizeof(T)) Vector2 {
  T x, y;
};

template <class T>
struct alignas(4 * sizeof(T)) Vector4 {
  T x, y, z, w;
};

}  // namespace kerf::emulator

using float2 = kerf::emulator::Vector2<float>;
using float4 = kerf::emulator::Vector4<float>;
using int2 = kerf::emulator::Vector2<int>;
using int4 = kerf::emulator::Vector4<int>;
using uint2 = kerf::emulator::Vector2<unsigned>;
using uint4 = kerf::emulator::Vector4<unsigned>;

inline void __syncthreads() { kerf::emulator::sync_block(); }
inline void __syncwarp(unsigned mask = ~0U) { kerf::emulator::sync_warp(mask); }
inline void __threadfence() {}
[[noreturn]] inline void __trap() { kerf::fail("a kernel trapped"); }

template <class T>
T __shfl_sync(unsigned mask, T value, int source, int width = 32) {
  static_assert(std::is_arithmetic_v<T> && sizeof(T) <= sizeof(uint64_t));
  uint64_t bits = 0;
  std::memcpy(&bits, &value, sizeof(T));
  bits = kerf::emulator::shuffle(mask, bits, (kerf::emulator::lane() & -width) + (source & (width - 1)));
  std::memcpy(&value, &bits, sizeof(T));
  return value;
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int distance) {
  return __shfl_sync(mask, value, kerf::emulator::lane() ^ distance);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance, int width = 32) {
  const int own = kerf::emulator::lane() % width;
  return __shfl_sync(mask, value, own + distance < width ? own + distance : own, width);
}

template <class T>
T __shfl_up_sync(unsigned mask, T value, int distance, int width = 32) {
  const int own = kerf::emulator::lane() % width;
  return __shfl_sync(mask, value, own >= distance ? own - distance : own, width);
}

inline unsigned __match_any_sync(unsigned mask, uint64_t value) { return kerf::emulator::match(mask, value); }
inline unsigned __ballot_sync(unsigned mask, bool vote) {
  const unsigned alike = __match_any_sync(mask, vote);
  return vote ? alike : mask & ~alike;
}
inline bool __any_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) != 0; }
inline bool __all_sync(unsigned mask, bool vote) { return __ballot_sync(mask, vote) == mask; }

// The types that CUDA has integer atomics for. There are none for floats here, as their sums depend on the order.
template <class T>
concept AtomicInteger = std::is_same_v<T, int> || std::is_same_v<T, unsigned> || std::is_same_v<T, unsigned long long>;

template <AtomicInteger T>
T atomicAdd(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address + value);
}
template <AtomicInteger T>
T atomicOr(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address | value);
}
template <AtomicInteger T>
T atomicMax(T* address, std::type_identity_t<T> value) {
  return std::exchange(*address, *address < value ? value : *address);
}

template <class T>
T __ldg(const T* address) {
  return *address;
}
template <class T>
T __ldcg(const T* address) {
  return *address;
}

template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto min(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return second < first ? second : first;
}
template <class A, class B>
  requires std::is_arithmetic_v<A> && std::is_arithmetic_v<B>
constexpr auto max(A a, B b) {
  const std::common_type_t<A, B> first = a;
  const std::common_type_t<A, B> second = b;
  return first < second ? second : first;
}

inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }
inline int __popc(unsigned bits) { return std::popcount(bits); }
inline int __popcll(uint64_t bits) { return std::popcount(bits); }
inline int __ffs(unsigned bits) { return bits == 0 ? 0 : std::countr_zero(bits) + 1; }
inline float __uint_as_float(unsigned bits) { return std::bit_cast<float>(bits); }
inline unsigned __float_as_uint(float value) { return std::bit_cast<unsigned>(value); }
inline float __fdividef(float a, float b) { return a / b; }
inline float rsqrtf(float value) { return 1 / std::sqrt(value); }
// The C library declares these names for itself.
#define __expf expf
#define __logf logf
#define __log2f log2f
// NOLINTEND(bugprone-reserved-identifier, readability-identifier-naming)

namespace kerf::kernels {

/// One build plays every card, so it holds all kernels. Each instruction checks the card when it runs.
constexpr int kCompiledArchitecture = 90;

template <class T = unsigned char>
T* shared_memory() {
  return reinterpret_cast<T*>(emulator::shared_base());
}

inline uint32_t shared_address(const void* pointer) { return emulator::shared_address_of(pointer); }

template <class... Parameters>
void launch(void (*kernel)(Parameters...), const gpu::Launch& how, std::type_identity_t<Parameters>... arguments) {
  static_assert((std::is_trivially_copyable_v<Parameters> && ...), "a kernel's arguments are copied as bytes");
  static_assert((sizeof(Parameters) + ... + 0) <= 4096, "a kernel takes at most 4 KiB of arguments");
  emulator::launch(how, [=] { kernel(arguments...); });
}

}  // namespace kerf::kernels
