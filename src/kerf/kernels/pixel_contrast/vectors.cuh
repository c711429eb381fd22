// What the banks and the loss share.
#pragma once

#include <cmath>

#include "kerf/kernels/launch/for_each_row.cuh"
#include "kerf/kernels/pixel_contrast/banks.h"

namespace kerf::kernels {

/// NegativeBanks as a kernel sees them.
struct Rings {
  int capacity;
  int first_capacity;
  int width;
  bf16* vectors;
  int64_t* entered;

  static int capacity_of_first(int capacity) { return capacity * 5 / 3; }

  explicit Rings(const NegativeBanks& banks)
      : capacity(banks.capacity),
        first_capacity(capacity_of_first(capacity)),
        width(static_cast<int>(banks.vectors.shape()[1])),
        vectors(banks.vectors.data<bf16>()),
        entered(banks.entered.data<int64_t>()) {}

  KERF_HOST_DEVICE int capacity_of(int c) const { return c == 0 ? first_capacity : capacity; }
  KERF_HOST_DEVICE int held(int c) const { return static_cast<int>(std::min<int64_t>(entered[c], capacity_of(c))); }
  /// Where the vector lies that entered a bank as its `number`th.
  KERF_HOST_DEVICE int slot(int c, int64_t number) const {
    return (c == 0 ? 0 : first_capacity + (c - 1) * capacity) + static_cast<int>(number % capacity_of(c));
  }
  KERF_HOST_DEVICE bf16* vector(int slot) const { return vectors + int64_t{slot} * width; }
};

/// Gives the factor that brought the vector to a length of 1.
template <class Row, class From, class To>
KERF_HOST_DEVICE float copy_as_unit(const Row& row, const From* from, To* to) {
  const float factor = 1 / fmaxf(sqrtf(row.dot(from, from)), 1e-8f);
  row.each([&](int pack) { store(to + pack * kPack, factor * load(from + pack * kPack)); });
  return factor;
}

}  // namespace kerf::kernels
