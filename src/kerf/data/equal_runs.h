#pragma once

#include <bit>
#include <cstdint>
#include <cstring>
#include <span>

namespace kerf {

/// Calls visit(value, length) for each run of equal values. It is the quick way to count a mask's values, since one
/// counter that is raised at every pixel stalls the processor.
template <class T, class Visit>
void for_each_equal_run(std::span<T> values, Visit visit) {
  constexpr size_t kPerWord = sizeof(uint64_t) / sizeof(T);
  constexpr int kBits = 8 * sizeof(T);
  constexpr uint64_t kOneInEach = ~uint64_t{0} / ((uint64_t{1} << kBits) - 1);
  for (size_t begin = 0, end = 0; begin < values.size(); begin = end) {
    const T value = values[begin];
    uint64_t differing = 0;
    while (differing == 0 && end + kPerWord <= values.size()) {
      std::memcpy(&differing, &values[end], sizeof(differing));
      differing ^= value * kOneInEach;
      end += std::countr_zero(differing) / kBits;  // little-endian, so the low bits come first
    }
    while (end < values.size() && values[end] == value) ++end;
    visit(value, static_cast<int64_t>(end - begin));
  }
}

}  // namespace kerf
