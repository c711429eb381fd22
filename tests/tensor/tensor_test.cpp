#include "kerf/tensor/tensor.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <limits>

#include <gmock/gmock.h>

#include "kerf/base/random.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/graph.h"
#include "kerf/tensor/pool.h"

#include "support/support.h"

namespace kerf {
namespace {

using testing::ElementsAre;
using testing::HasSubstr;

TEST(Bf16, RoundsToNearestEven) {
  EXPECT_EQ(float{bf16(257.f)}, 256);  // a tie, towards the even neighbour
  EXPECT_EQ(float{bf16(259.f)}, 260);
  EXPECT_EQ(float{bf16(257.01f)}, 258);
  EXPECT_TRUE(std::isinf(float{bf16(std::numeric_limits<float>::max())}));
  EXPECT_TRUE(std::isnan(float{bf16(bit_cast<float>(0xffffffffU))}));
}

KERF_TEST_ON_BOTH_DEVICES(Tensors);

TEST_P(Tensors, SlicesShareTheirElements) {
  const Tensor whole = Tensor::from<int>({1, 2, 3, 4, 5, 6}, {3, 2}, device());
  const Tensor copy = whole.clone();
  whole.slice(1, 1).fill_bytes(0);
  EXPECT_THAT(whole.to_vector<int>(), ElementsAre(1, 2, 0, 0, 5, 6));
  EXPECT_THAT(copy.to_vector<int>(), ElementsAre(1, 2, 3, 4, 5, 6));
}

TEST_P(Tensors, MisuseIsNamed) {
  const Tensor tensor = Tensor::zeros({3, 2}, DType::f32, device());
  EXPECT_THAT(error_of([&] { tensor.view({7}); }), HasSubstr("cannot view [3, 2] as [7]"));
  EXPECT_THAT(error_of([&] { tensor.slice(2, 2); }), HasSubstr("cannot take 2 from index 2"));
  EXPECT_THAT(error_of([&] { tensor.data<int>(); }), HasSubstr("expected a tensor of i32, got f32"));
}

TEST_P(Tensors, PoolReusesAFreedBlockButNotALiveOne) {
  const auto pool = std::make_shared<Pool>(device());
  const std::byte* first = pool->allocate(1000).get();
  const std::shared_ptr<std::byte> second = pool->allocate(1000);
  EXPECT_EQ(second.get(), first);
  EXPECT_NE(pool->allocate(1000).get(), first);
}

TEST_P(Tensors, PoolSplitsALargeBlockAndJoinsItAgain) {
  constexpr size_t kPart = 2 << 20;
  const auto pool = std::make_shared<Pool>(device());
  const std::byte* block = pool->allocate(3 * kPart).get();
  std::vector<std::shared_ptr<std::byte>> parts{pool->allocate(kPart), pool->allocate(kPart), pool->allocate(kPart)};
  for (int i = 0; i < 3; ++i) EXPECT_EQ(parts[i].get(), block + i * kPart);
  parts[0].reset();
  parts[2].reset();
  pool->trim();  // the part in the middle holds the block
  parts[1].reset();
  EXPECT_EQ(pool->allocate(3 * kPart).get(), block);
}

using GpuPool = GpuTest;

TEST_F(GpuPool, ASidePoolThatRunsOutTrimsTheMainOne) {
  const auto pool = std::make_shared<Pool>(Device::cuda);
  const auto run_out = [&] { pool->side()->allocate(2 * gpu::properties().memory_bytes); };
  const std::string with_nothing_free = error_of(run_out);
  EXPECT_THAT(with_nothing_free, HasSubstr("kerf holds"));
  pool->allocate(4 << 20);
  EXPECT_EQ(error_of(run_out), with_nothing_free);
}

TEST(FreeRanges, NeverGiveAByteTwiceNorJoinTwoBlocks) {
  constexpr size_t kBlock = 64;
  std::array<std::byte, 4 * kBlock> memory{};  // 1 while in use
  FreeRanges ranges;
  for (size_t start = 0; start < memory.size(); start += kBlock) {
    ranges.add_block(std::span(memory).subspan(start, kBlock));
    ranges.give_back(std::span(memory).subspan(start, kBlock));
  }
  std::vector<FreeRanges::Range> held;
  const auto give_one_back = [&] {
    std::ranges::fill(held.back(), std::byte{0});
    ranges.give_back(held.back());
    held.pop_back();
  };
  Random random(1);
  for (int round = 0; round < 2000; ++round) {
    const size_t bytes = 1 + random.below(40);
    std::byte* start = ranges.take(bytes, SIZE_MAX);
    if (start == nullptr) {
      random.shuffle(held);
      give_one_back();
      continue;
    }
    ASSERT_LE((start - memory.data()) % kBlock + bytes, kBlock);
    for (std::byte& byte : held.emplace_back(start, bytes)) ASSERT_EQ(std::exchange(byte, std::byte{1}), std::byte{0});
  }
  while (!held.empty()) give_one_back();
  EXPECT_EQ(ranges.take_free_blocks().size(), 4);
  EXPECT_EQ(ranges.free_bytes(), 0);
}

TEST_P(Tensors, GraphRepeatsItsWorkAndKeepsItsTemporariesToItself) {
  const Tensor input = Tensor::zeros({1}, DType::i32, device());
  const Tensor output = Tensor::empty_like(input);
  int calls = 0;
  Graph graph(device(), [&] {
    ++calls;
    output.copy_from(input.clone());
  });
  for (int round = 1; round <= 4; ++round) {
    input.copy_from(Tensor::from<int>({round}));
    const Tensor bystander = Tensor::from<int>({-1}, device());
    graph.run();
    EXPECT_THAT(output.to_vector<int>(), ElementsAre(round));
    EXPECT_THAT(bystander.to_vector<int>(), ElementsAre(-1));
  }
  EXPECT_EQ(calls, device() == Device::cuda ? 2 : 4);
}

}  // namespace
}  // namespace kerf
