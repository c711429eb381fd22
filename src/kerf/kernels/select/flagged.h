#pragma once

#include "kerf/tensor/tensor.h"

namespace kerf::kernels {

/// Lists whose lengths only the device knows, in buffers that could hold every item.
struct ItemLists {
  Tensor items;    ///< i32 [lists, all items], ascending up to each list's length and unwritten beyond
  Tensor lengths;  ///< i32 [lists]
};

/// `flags` is u8 [items, lists]. A list gets the items that have one of the bits of `mask` set for it.
ItemLists list_flagged(const Tensor& flags, uint8_t mask);

}  // namespace kerf::kernels
