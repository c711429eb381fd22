#include "kerf/tensor/ranks.h"

#include <numeric>

#include <gmock/gmock.h>

#include "kerf/tensor/graph.h"

#include "support/on_ranks.h"
#include "support/support.h"

namespace kerf {
namespace {

KERF_TEST_ON_BOTH_DEVICES(ThreeRanks);

TEST_P(ThreeRanks, SumEveryType) {
  on_ranks(3, device(), [] {
    for (const DType type : {DType::f32, DType::f64, DType::i64}) {
      Doubles own(300'001);  // more than shared memory takes at a time
      std::iota(own.begin(), own.end(), 10 * ranks::index());
      const Tensor values = from_doubles(own, {std::ssize(own)}, {device(), type});
      ranks::sum(values);
      Doubles expected(own.size());
      for (size_t i = 0; i < expected.size(); ++i) expected[i] = static_cast<double>(3 * i + 30);
      EXPECT_TRUE(to_doubles(values) == expected) << name_of(type);
    }
  });
}

TEST_P(ThreeRanks, GatherInTheirOrder) {
  on_ranks(3, device(), [] {
    const Tensor all = ranks::gather(Tensor::from<int>({ranks::index(), -ranks::index()}, {1, 2}, device()));
    EXPECT_EQ(all.shape(), Shape({3, 2}));
    EXPECT_THAT(all.to_vector<int>(), testing::ElementsAre(0, 0, 1, -1, 2, -2));
    EXPECT_TRUE(ranks::any(ranks::index() == 2));
    EXPECT_FALSE(ranks::any(false));
  });
}

TEST_P(ThreeRanks, SumAgainWhenAGraphIsReplayed) {
  on_ranks(3, device(), [] {
    const Tensor values = Tensor::from<float>({static_cast<float>(ranks::index())}, device());
    Graph graph(device(), [&] {
      ranks::start_sum(values);
      ranks::finish_sums(device());
    });
    for (int run = 0; run < 3; ++run) graph.run();
    EXPECT_EQ(values.to_vector<float>().front(), 27);
  });
}

}  // namespace
}  // namespace kerf
