#pragma once

#include <cmath>
#include <cstdint>
#include <numbers>
#include <string_view>
#include <utility>

#include "kerf/base/portable.h"

namespace kerf {

/// Counter-based random numbers (SplitMix64), the same on every platform and device. `Random(seed).fork(step)` names
/// a stream without drawing from its parent, so a resumed run needs no generator state.
class Random {
 public:
  KERF_HOST_DEVICE explicit constexpr Random(uint64_t seed) : state_(mix(seed + kIncrement)) {}

  KERF_HOST_DEVICE constexpr Random fork(uint64_t name) const { return Random(state_ ^ mix(name)); }
  constexpr Random fork(std::string_view name) const {
    Random child = *this;
    for (const char letter : name) child = child.fork(static_cast<unsigned char>(letter));
    return child;
  }

  KERF_HOST_DEVICE constexpr uint64_t bits() { return mix(state_ += kIncrement); }

  /// In [0, 1).
  KERF_HOST_DEVICE constexpr float uniform() { return static_cast<float>(bits() >> 40) * 0x1p-24f; }
  KERF_HOST_DEVICE constexpr float uniform(float low, float high) { return low + (high - low) * uniform(); }
  /// In [0, count).
  KERF_HOST_DEVICE constexpr int below(int count) { return static_cast<int>((bits() >> 32) * count >> 32); }
  KERF_HOST_DEVICE constexpr bool chance(float probability) { return uniform() < probability; }

  float normal() {
    const float radius = std::sqrt(-2 * std::log(1 - uniform()));
    return radius * std::cos(2 * std::numbers::pi_v<float> * uniform());
  }

  /// Fisher-Yates. std::shuffle's order differs between standard libraries.
  template <class Items>
  void shuffle(Items& items) {
    for (int i = static_cast<int>(items.size()) - 1; i > 0; --i) std::swap(items[i], items[below(i + 1)]);
  }

 private:
  static constexpr uint64_t kIncrement = 0x9e3779b97f4a7c15;

  KERF_HOST_DEVICE static constexpr uint64_t mix(uint64_t z) {
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
  }

  uint64_t state_;
};

}  // namespace kerf
