#pragma once

#include <algorithm>
#include <vector>

namespace kerf {

/// Of an even number of values, the higher middle one. There must be at least one.
template <class T>
T median(std::vector<T> values) {
  const auto middle = values.begin() + std::ssize(values) / 2;
  std::ranges::nth_element(values, middle);
  return *middle;
}

}  // namespace kerf
