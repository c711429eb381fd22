#pragma once

#include <vector>

namespace kerf {

/// At most `count` of the items, from the middles of equal stretches.
template <class T>
std::vector<T> evenly_spaced(std::vector<T> items, size_t count) {
  if (items.size() <= count) return items;
  std::vector<T> chosen(count);
  for (size_t i = 0; i < count; ++i) chosen[i] = items[(2 * i + 1) * items.size() / (2 * count)];
  return chosen;
}

}  // namespace kerf
