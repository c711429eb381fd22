// Kernels work on packs of 8 adjacent channels: one 16-byte load of bf16 on a GPU, one AVX register on a CPU.
#pragma once

#include <type_traits>

#include "kerf/kernels/launch/sink.h"
#include "kerf/kernels/ptx/convert.cuh"
#include "kerf/tensor/labels.h"
#ifndef __CUDA_ARCH__
#include "kerf/kernels/launch/lanes.h"
#endif

namespace kerf::kernels {

constexpr int kPack = kChannelMultiple;

struct Pack {
#ifdef __CUDA_ARCH__
  alignas(16) float lanes[kPack];
#else
  Lanes<kPack> lanes;  // g++ copies a plain array in halves, and a CPU stalls when it then reads the whole
#endif

  KERF_HOST_DEVICE float& operator[](int lane) { return reinterpret_cast<float*>(&lanes)[lane]; }
  KERF_HOST_DEVICE float operator[](int lane) const { return reinterpret_cast<const float*>(&lanes)[lane]; }
};

// Precedes a loop over the lanes of a pack. A GPU unrolls it, to keep them in registers; a CPU makes it one
// instruction.
#ifdef __CUDA_ARCH__
#define KERF_EACH_LANE _Pragma("unroll")
#else
#define KERF_EACH_LANE _Pragma("omp simd")
#endif

static_assert(alignof(Pack) == 16, "the host and the device must agree on the layout of a kernel's arguments");

/// The pack of function(a[lane], b[lane], ...).
template <class Function, class... Packs>
KERF_HOST_DEVICE Pack map(Function function, const Packs&... packs) {
  Pack result;
  KERF_EACH_LANE
  for (int lane = 0; lane < kPack; ++lane) result[lane] = function(packs[lane]...);
  return result;
}

KERF_HOST_DEVICE Pack operator+(const Pack& a, const Pack& b) {
  return map([](float x, float y) { return x + y; }, a, b);
}
KERF_HOST_DEVICE Pack operator-(const Pack& a, const Pack& b) {
  return map([](float x, float y) { return x - y; }, a, b);
}
KERF_HOST_DEVICE Pack operator*(const Pack& a, const Pack& b) {
  return map([](float x, float y) { return x * y; }, a, b);
}
KERF_HOST_DEVICE Pack operator*(float factor, const Pack& a) {
  return map([factor](float x) { return factor * x; }, a);
}

KERF_HOST_DEVICE float sum_of_lanes(const Pack& pack) {
  float sum = 0;
#pragma unroll
  for (int lane = 0; lane < kPack; ++lane) sum += pack[lane];
  return sum;
}

/// Eight bf16 as they lie in memory.
struct alignas(16) Bf16Pairs {
  uint32_t pairs[kPack / 2];
};

/// `from` must be aligned to 16 bytes, as every pack of a feature map is.
template <class T>
KERF_HOST_DEVICE Pack load(const T* from) {
  Pack pack;
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, bf16>) {
    const Bf16Pairs stored = *reinterpret_cast<const Bf16Pairs*>(from);
    KERF_EACH_LANE
    for (int lane = 0; lane < kPack; ++lane) {
      const uint32_t pair = stored.pairs[lane / 2];
      pack[lane] = __uint_as_float(lane % 2 == 0 ? pair << 16 : pair & 0xffff0000);
    }
  } else {
    pack = *reinterpret_cast<const Pack*>(from);
  }
#else
  pack.lanes = load_lanes<kPack>(from);
#endif
  return pack;
}

template <class T>
KERF_HOST_DEVICE void store(T* to, const Pack& pack) {
#ifdef __CUDA_ARCH__
  if constexpr (std::is_same_v<T, bf16>) {
    Bf16Pairs stored;
    KERF_EACH_LANE
    for (int lane = 0; lane < kPack; lane += 2) stored.pairs[lane / 2] = pack_bf16(pack[lane], pack[lane + 1]);
    *reinterpret_cast<Bf16Pairs*>(to) = stored;
  } else {
    *reinterpret_cast<Pack*>(to) = pack;
  }
#else
  store_lanes<kPack>(to, pack.lanes);
#endif
}

/// A GradSink as a kernel sees it.
template <class T>
struct SinkWriter {
  T* data;
  bool accumulate;

  SinkWriter(const GradSink& sink) : data(sink.tensor.data<T>()), accumulate(sink.accumulate) {}

  KERF_HOST_DEVICE void write(int64_t offset, const Pack& gradient) const {
    if (data != nullptr) store(data + offset, accumulate ? load(data + offset) + gradient : gradient);
  }
  KERF_HOST_DEVICE void write(int64_t offset, float gradient) const {
    if (data != nullptr) data[offset] = T(accumulate ? data[offset] + gradient : gradient);
  }
};

}  // namespace kerf::kernels
