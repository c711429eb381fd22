// One build serves CPUs with and without AVX-512. Hot loops are written for any number of lanes and compiled twice.
#pragma once

#include "kerf/kernels/launch/pack.h"

// Wide vectors cannot pass between functions of different targets, so all depends on `flatten`. Clang's goes only one
// call deep, and g++ ignores it at -O0.
#if defined(__x86_64__) && !defined(__clang__) && !defined(__NO_INLINE__)
#define KERF_AVX512 gnu::target("avx512f,avx512vl,avx512bw,avx512dq,avx512bf16,fma")
#endif

namespace kerf::kernels {

constexpr int kAvx512Lanes = 16;

/// AVX-512 starts out allowed.
void allow_avx512(bool allowed);
bool uses_avx512();
/// Whether bf16 is faster than f32 on this CPU. Where it is not, bf16 still works.
bool cpu_multiplies_bf16();

#ifdef KERF_AVX512
template <class Work>
[[KERF_AVX512, gnu::flatten]] void on_avx512(const Work& work) {
  work.template operator()<kAvx512Lanes>();
}
#endif

template <class Work>
[[gnu::flatten]] void on_packs(const Work& work) {
  work.template operator()<kPack>();
}

/// Calls work<Widest>() with the lanes of this CPU's registers. All that it calls is compiled into it, so keep it
/// short.
template <class Work>
void on_widest_lanes(const Work& work) {
#ifdef KERF_AVX512
  if (uses_avx512()) return on_avx512(work);
#endif
  on_packs(work);
}

/// Covers `count` elements, a multiple of kPack, with calls of visit<Count>(first).
template <int Widest, class Visit>
void each_vector(int count, Visit visit) {
  int first = 0;
  for (; first + Widest <= count; first += Widest) visit.template operator()<Widest>(first);
  if (Widest > kPack && first < count) visit.template operator()<kPack>(first);
}

}  // namespace kerf::kernels
