// Floats as the compiler's own vectors, for the CPU. They stay in registers whatever the vectoriser makes of a loop.
#pragma once

#include <utility>

#include "kerf/tensor/dtype.h"

namespace kerf::kernels {

template <class T, int Count>
struct VectorType {
  using Type [[gnu::vector_size(Count * sizeof(T)), gnu::aligned(16)]] = T;
};

template <int Count, class T = float>
using Lanes = typename VectorType<T, Count>::Type;

/// Each element in the low half of a word. This is one instruction, where g++ 12's __builtin_convertvector is four.
template <int... Lane>
Lanes<sizeof...(Lane), uint32_t> load_bits(const bf16* from, std::integer_sequence<int, Lane...> /*all*/) {
  const auto stored = *reinterpret_cast<const Lanes<sizeof...(Lane), uint16_t>*>(from);
  return Lanes<sizeof...(Lane), uint32_t>{stored[Lane]...};
}

template <int Count>
Lanes<Count, uint32_t> load_bits(const bf16* from) {
  return load_bits(from, std::make_integer_sequence<int, Count>());
}

/// All addresses here must be aligned to 16 bytes.
template <int Count>
Lanes<Count> load_lanes(const float* from) {
  return *reinterpret_cast<const Lanes<Count>*>(from);
}

template <int Count>
Lanes<Count> load_lanes(const bf16* from) {
  return Lanes<Count>(load_bits<Count>(from) << 16);
}

template <int Count>
void store_lanes(float* to, const Lanes<Count>& values) {
  *reinterpret_cast<Lanes<Count>*>(to) = values;
}

/// Rounds as bf16's constructor does, which g++ would run lane by lane.
template <int Count>
void store_lanes(bf16* to, const Lanes<Count>& values) {
  using Halves = Lanes<Count, uint16_t>;
  const auto wide = Lanes<Count, uint32_t>(values);
  const auto is_nan = Lanes<Count, uint32_t>(values != values);  // NOLINT(misc-redundant-expression)
  const auto rounded = (wide + 0x7fff + (wide >> 16 & 1)) >> 16;
  *reinterpret_cast<Halves*>(to) = __builtin_convertvector((rounded & ~is_nan) | (is_nan >> 17), Halves);
}

}  // namespace kerf::kernels
