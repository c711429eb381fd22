// Comes first in each file that is compiled for counting. What is one instruction on a card, but several steps on the
// host, becomes one access here too: a pack's load or store, and an atomic addition.
#pragma once

#include "kerf/kernels/launch/pack.h"
#include "kerf/kernels/ptx/cuda.cuh"

namespace kerf::kernels {

template <class T>
struct alignas(16) StoredPack {
  T lanes[kPack];

  KERF_HOST_DEVICE static Pack load(const T* from) {
    const StoredPack stored = *reinterpret_cast<const StoredPack*>(from);
    Pack pack;
    for (int lane = 0; lane < kPack; ++lane) pack[lane] = stored.lanes[lane];
    return pack;
  }

  KERF_HOST_DEVICE static void store(T* to, const Pack& pack) {
    StoredPack stored;
    for (int lane = 0; lane < kPack; ++lane) stored.lanes[lane] = T(pack[lane]);
    *reinterpret_cast<StoredPack*>(to) = stored;
  }
};

template <>
KERF_HOST_DEVICE Pack load(const bf16* from) {
  return StoredPack<bf16>::load(from);
}
template <>
KERF_HOST_DEVICE Pack load(const float* from) {
  return StoredPack<float>::load(from);
}
template <>
KERF_HOST_DEVICE void store(bf16* to, const Pack& pack) {
  StoredPack<bf16>::store(to, pack);
}
template <>
KERF_HOST_DEVICE void store(float* to, const Pack& pack) {
  StoredPack<float>::store(to, pack);
}

}  // namespace kerf::kernels

template <>
KERF_HOST_DEVICE unsigned atomicAdd(unsigned* address, unsigned value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
template <>
KERF_HOST_DEVICE unsigned long long atomicAdd(unsigned long long* address, unsigned long long value) {
  return __atomic_fetch_add(address, value, __ATOMIC_RELAXED);
}
