// ldmatrix and mma.sync, with the register layouts of the PTX manual.
#include "kerf/kernels/ptx/mma.cuh"

#include <array>
#include <bit>
#include <cstring>

#include "emulator/card.h"

namespace kerf::kernels {
namespace {

using emulator::kWarpLanes;

struct Load {
  uint32_t address;
  Fragment fragment;
};

template <bool Transposed>
void load_for_warp(void* const* slots) {
  emulator::require_architecture(75, "ldmatrix");
  const auto load_of = [&](int lane) -> Load& { return *static_cast<Load*>(slots[lane]); };
  for (int quarter = 0; quarter < 4; ++quarter) {
    uint16_t values[kQuarter][kQuarter];
    for (int row = 0; row < kQuarter; ++row) {
      std::memcpy(values[row], emulator::shared_at(load_of(quarter * kQuarter + row).address, 16, 16), 16);
    }
    for (int lane = 0; lane < kWarpLanes; ++lane) {
      const int row = lane >> 2;
      const int column = (lane & 3) * 2;
      const uint32_t low = Transposed ? values[column][row] : values[row][column];
      const uint32_t high = Transposed ? values[column + 1][row] : values[row][column + 1];
      load_of(lane).fragment.quarters[quarter] = low | high << 16;
    }
  }
}

struct Product {
  Accumulator& sum;
  const Fragment& a;
  const Fragment& b;
};

// A whole warp's operand as [depth][index], put together from the pairs along the depth that its lanes hold.
struct Operand {
  uint32_t pairs[kFragment / 2][kFragment];
  float values[kFragment][kFragment];

  void unpack() {
    for (int pair = 0; pair < kFragment / 2; ++pair) {
      for (int index = 0; index < kFragment; ++index) {
        values[2 * pair][index] = std::bit_cast<float>(pairs[pair][index] << 16);
        values[2 * pair + 1][index] = std::bit_cast<float>(pairs[pair][index] & 0xffff0000);
      }
    }
  }
};

// The emulator spends its time here. Four rows at once are eight independent sums in AVX registers.
void multiply(const Operand& a, const Operand& b, float (&result)[kFragment][kFragment]) {
  constexpr int kRowsAtOnce = 4;
  using Eight = float __attribute__((vector_size(32), aligned(4)));
  for (int first = 0; first < kFragment; first += kRowsAtOnce) {
    Eight sums[kRowsAtOnce][2] = {};
    for (int depth = 0; depth < kFragment; ++depth) {
      const auto* columns = reinterpret_cast<const Eight*>(b.values[depth]);
#pragma GCC unroll 4
      for (int row = 0; row < kRowsAtOnce; ++row) {
        sums[row][0] += a.values[depth][first + row] * columns[0];
        sums[row][1] += a.values[depth][first + row] * columns[1];
      }
    }
    std::memcpy(result[first], sums, sizeof(sums));
  }
}

void multiply_for_warp(void* const* slots) {
  emulator::require_architecture(80, "mma.sync on bf16");
  const auto product_of = [&](int lane) -> Product& { return *static_cast<Product*>(slots[lane]); };
  Operand a;
  Operand b;
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    const Product product = product_of(lane);
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter) {
      a.pairs[quarter / 2 * 4 + (lane & 3)][quarter % 2 * kQuarter + (lane >> 2)] = product.a.quarters[quarter];
      b.pairs[quarter % 2 * 4 + (lane & 3)][quarter / 2 * kQuarter + (lane >> 2)] = product.b.quarters[quarter];
    }
  }
  a.unpack();
  b.unpack();
  float result[kFragment][kFragment];
  multiply(a, b, result);
  for (int lane = 0; lane < kWarpLanes; ++lane) {
    Accumulator& sum = product_of(lane).sum;
#pragma GCC unroll 4
    for (int quarter = 0; quarter < 4; ++quarter) {
      const float* terms = &result[quarter / 2 * kQuarter + (lane >> 2)][quarter % 2 * kQuarter + (lane & 3) * 2];
      float2& pair = sum.quarters[quarter / 2][quarter % 2];
      pair = {pair.x + terms[0], pair.y + terms[1]};
    }
  }
}

}  // namespace

template <bool Transposed>
Fragment load_fragment(uint32_t address) {
  Load load{.address = address};
  emulator::meet_warp("ldmatrix", emulator::kAllLanes, &load, load_for_warp<Transposed>);
  return load.fragment;
}

template Fragment load_fragment<false>(uint32_t address);
template Fragment load_fragment<true>(uint32_t address);

void add_product(Accumulator& sum, const Fragment& a, const Fragment& b) {
  Product product{sum, a, b};
  emulator::meet_warp("mma.sync", emulator::kAllLanes, &product, multiply_for_warp);
}

}  // namespace kerf::kernels
