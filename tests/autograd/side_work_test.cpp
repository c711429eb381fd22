// Parameters' gradients on the side stream, against the same pass on one stream. The emulator runs side work as late
// as it may, so a missing wait or an operand that was freed too soon changes the result.
#include "kerf/autograd/side_work.h"

#include "kerf/autograd/conv_ops.h"
#include "kerf/autograd/tape.h"
#include "kerf/autograd/token_ops.h"
#include "kerf/tensor/graph.h"

#include "support/support.h"

namespace kerf {
namespace {

using SideWorkOnGpu = GpuTest;

constexpr Target kSideTarget{Device::cuda, DType::f32};

// Every map has one shape, so the pool hands a freed one out again at once.
class SideWorkNetwork {
 public:
  void pass() const {
    for (const Var& leaf : leaves_) leaf.gradient()->reset();
    const auto& [x, shared, term, bias, depthwise, gamma] = leaves_;
    Tape tape;
    Var y = conv2d(x, shared, bias, {.pad = 1});
    y = layer_norm(depthwise_conv2d(y, depthwise, bias, {.pad = 1}), gamma, bias, 1e-5f);
    y = conv2d(y, add(shared, term), {}, {.pad = 1});  // the main stream needs this weight gradient
    y = conv2d(y, shared, bias, {.pad = 1});
    tape.backward(y, dy_);
  }

  Doubles gradients() const {
    Doubles all;
    for (const Var& leaf : leaves_) {
      std::ranges::copy(to_doubles(leaf.gradient()->tensor()), std::back_inserter(all));
      leaf.gradient()->tensor().fill_bytes(0xff);
    }
    return all;
  }

 private:
  static constexpr Nhwc kMap{2, 5, 7, 8};

  static Var leaf(const Shape& shape, uint64_t seed) {
    return {random_tensor(shape, kSideTarget, seed), Gradient::stored_in(poisoned(shape, kSideTarget))};
  }

  std::array<Var, 6> leaves_{leaf(kMap, 1), leaf({8, 3, 3, 8}, 2), leaf({8, 3, 3, 8}, 3),
                             leaf({8}, 4),  leaf({3, 3, 8}, 5),    leaf({8}, 6)};
  Tensor dy_ = random_tensor(kMap, kSideTarget, 7);
};

TEST_F(SideWorkOnGpu, GivesTheBitsOfOneStreamEagerlyAndInAGraph) {
  const SideWorkNetwork network;
  allow_side_stream(false);
  network.pass();
  const Doubles serial = network.gradients();
  allow_side_stream(true);

  Graph step(Device::cuda, [&] { network.pass(); });
  for (int run = 0; run < 3; ++run) {
    step.run();
    EXPECT_TRUE(is_close(network.gradients(), serial, 0)) << "run " << run;
  }
}

TEST_F(SideWorkOnGpu, HoldsItsOperandsUntilItIsWaitedForAndNotTooManyAtOnce) {
  constexpr size_t kMebibyte = 1 << 20;
  const Tensor result = poisoned({8}, kSideTarget);
  const auto operand = std::make_shared<int>();
  const auto held = [&] { return operand.use_count() - 1; };
  const auto queue = [&](size_t bytes) {
    run_beside({{{result}}, bytes, [result, operand] { result.fill_bytes(0); }});
  };

  queue(100 * kMebibyte);
  EXPECT_EQ(held(), 0) << "large work runs at once";
  for (int i = 0; i < 10; ++i) queue(20 * kMebibyte);
  EXPECT_EQ(held(), 3);
  wait_for_side_work_on(poisoned({8}, kSideTarget));
  EXPECT_EQ(held(), 3);
  wait_for_side_work_on(result);
  EXPECT_EQ(held(), 0);
}

}  // namespace
}  // namespace kerf
