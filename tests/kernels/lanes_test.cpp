#include "kerf/kernels/launch/lanes.h"

#include "support/support.h"

namespace kerf::kernels {
namespace {

TEST(Lanes, RoundAndWidenEveryBf16AsASingleValueIs) {
  constexpr int kCount = 8;
  const Lanes<kCount, uint32_t> low_halves{0, 1, 0x4000, 0x7fff, 0x8000, 0x8001, 0xc000, 0xffff};
  for (uint32_t high_half = 0; high_half <= 0xffff; ++high_half) {
    const auto values = Lanes<kCount>(low_halves | high_half << 16);
    alignas(16) bf16 rounded[kCount];
    store_lanes<kCount>(rounded, values);
    const auto widened = Lanes<kCount, uint32_t>(load_lanes<kCount>(rounded));
    for (int lane = 0; lane < kCount; ++lane) {
      ASSERT_EQ(rounded[lane].bits, bf16(values[lane]).bits) << high_half << " " << lane;
      ASSERT_EQ(widened[lane], bit_cast<uint32_t>(float{rounded[lane]}));
    }
  }
}

}  // namespace
}  // namespace kerf::kernels
