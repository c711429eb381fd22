#pragma once

#include <cstdint>

#include "kerf/kernels/tiles/fragment.cuh"

namespace kerf::kernels {

template <bool Transposed>
Fragment load_fragment(uint32_t address);

void add_product(Accumulator& sum, const Fragment& a, const Fragment& b);

}  // namespace kerf::kernels
