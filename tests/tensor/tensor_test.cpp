#include "kerf/tensor/tensor.h"

#include <cmath>
#include <limits>

#include <gmock/gmock.h>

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
