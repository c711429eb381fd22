#include "kerf/autograd/trace.h"

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"

#include "support/support.h"

namespace kerf {
namespace {

Var zero_map(Size size) { return Tensor::zeros(Nhwc{1, size.height, size.width, 8}, DType::f32); }

TEST(Trace, LinksEachOperationToItsInputsAndItsSize) {
  const Var x = zero_map({9, 30});
  const Trace trace;
  const Var pooled = max_pool(x, {.size = 3, .stride = 2});
  const Var resized = resize(pooled, (x.size().at_least(12) / 2).at_least(5), Interpolation::bilinear);

  ASSERT_EQ(trace.steps().size(), 2);
  const Trace::Step& pool = trace.steps()[0];
  EXPECT_EQ(pool.operation.name, "max_pool");
  EXPECT_EQ(std::any_cast<PoolWindow>(pool.operation.attributes).size, 3);
  EXPECT_EQ(pool.inputs.at(0).bytes(), x.value().bytes());
  EXPECT_EQ(trace.steps()[1].inputs.at(0).bytes(), pool.result.bytes());

  const MapSize size = std::any_cast<ResizeOptions>(trace.steps()[1].operation.attributes).size;
  EXPECT_EQ(resized.size(), (Size{6, 15}));
  EXPECT_EQ(size.origin, x.value().bytes());
  EXPECT_EQ(size.divisor, 2);
  EXPECT_EQ(size.least, 6);
}

TEST(Trace, KeepsOperationsThatChangeNothingOnlyAtThisSize) {
  const Var x = zero_map({4, 4});
  const auto fit = [&] { return place(resize(x, zero_map({4, 4}).size(), Interpolation::nearest), {{4, 4}, 8}); };
  {
    const Trace trace;
    fit();
    EXPECT_EQ(trace.steps().size(), 2);
  }
  EXPECT_FALSE(Trace::is_active());
  EXPECT_EQ(fit().value().bytes(), x.value().bytes());
}

}  // namespace
}  // namespace kerf
