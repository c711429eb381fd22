// Inference with BatchNorm folded into the weights, against the layers' unfused twins.
#include "kerf/autograd/fusion.h"
#include "kerf/kernels/elementwise/elementwise.h"
#include "kerf/nn/convolutions.h"
#include "kerf/tensor/graph.h"

#include "support/seeded.h"

namespace kerf {
namespace {

// Every layer that folds, and each path through it.
class FoldingNetwork {
 public:
  explicit FoldingNetwork(Target target) : images_(seeded::images(2, {12, 20}, 1, target)) {
    store_.allocate(target.device, target.dtype);
    seeded::set_weights(store_, 1);
  }

  nn::ParameterStore& store() { return store_; }

  Doubles fused() const { return to_doubles(run().value()); }
  Doubles unfused() const {
    allow_fusions(false);
    Doubles result = fused();
    allow_fusions(true);
    return result;
  }

  Var run() const {
    const Var half = stem_(images_);
    const Var quarter = depthwise_(half);
    const Var joined = join_.on_joined({branch_(quarter, quarter), half}, half.size());
    return grow_.on_joined({joined}, images_.size());
  }

 private:
  nn::ParameterStore store_;
  nn::Scope root_{store_};
  nn::ConvNorm stem_{root_ / "stem", {.in = 3, .out = 64, .kernel = 7, .stride = 2}};
  nn::DepthwiseNorm depthwise_{
      root_ / "filter", root_ / "norm", {.in = 64, .stride = 2, .bias = true}, {.activation = Activation::silu}};
  nn::ConvNorm branch_{root_ / "branch", {.in = 64, .out = 64, .bias = true}, {.epsilon = 0.3f}};
  nn::ConvNorm join_{root_ / "join", {.in = 128, .out = 24}, {.activation = Activation::silu}};
  nn::ConvNorm grow_{root_ / "grow", {.in = 24, .out = 13}};
  Var images_;
};

KERF_TEST_ON_BOTH_DEVICES(Folding);

TEST_P(Folding, EqualsTheUnfusedLayers) {
  const FoldingNetwork network(GetParam());
  EXPECT_TRUE(is_close(network.fused(), network.unfused(), tolerance()));
  EXPECT_NE(network.fused(), network.unfused()) << "the same roundings: nothing was folded";
}

TEST_P(Folding, IsNoFurtherFromTheTruthInBf16) {
  const Doubles truth = FoldingNetwork({Device::cpu, DType::f32}).unfused();
  const FoldingNetwork narrow({device(), DType::bf16});
  EXPECT_LT(relative_error(narrow.fused(), truth), 1.1 * relative_error(narrow.unfused(), truth));
}

TEST_P(Folding, FollowsEveryChangeOfTheParameters) {
  FoldingNetwork network(GetParam());
  nn::ParameterStore& store = network.store();
  const NamedTensors first_state = store.state();
  const auto expect_fresh_after = [&](const char* name, const std::function<void()>& change) {
    const Doubles before = network.fused();
    change();
    const Doubles after = network.fused();
    EXPECT_GT(relative_error(after, before), 1e-3) << name;
    EXPECT_TRUE(is_close(after, network.unfused(), tolerance())) << name;
  };
  const auto shrink = [](const Tensor& values) { kernels::scale_into({values}, values, 0.9f); };

  expect_fresh_after("assigning", [&] { seeded::set_weights(store, 2); });
  expect_fresh_after("loading", [&] { store.load_state(first_state); });
  expect_fresh_after("writing an arena", [&] { shrink(store.arenas().buffers); });
  expect_fresh_after("new statistics", [&] {
    store.mode().is_training = true;
    network.run();
    store.mode().is_training = false;
  });
  Graph step(device(), [&, weights = store.arenas().weights] { shrink(weights); });
  for (const char* name : {"a first step", "a captured step", "a replayed step"}) {
    expect_fresh_after(name, [&] { step.run(); });
  }
  expect_fresh_after("initialising", [&] { store.initialize(3); });
}

TEST_P(Folding, IsKeptFromOneBatchToTheNext) {
  FoldingNetwork network(GetParam());
  const Tensor weights = network.store().arenas().weights;
  const Doubles before = network.fused();
  weights.fill_bytes(0);  // behind the store's back
  EXPECT_EQ(network.fused(), before);
  network.store().refresh_bf16_weights();
  EXPECT_NE(network.fused(), before);
}

TEST_P(Folding, IsRepeatedInsideAGraph) {
  FoldingNetwork network(GetParam());
  const Tensor result = Tensor::empty_like(network.run().value());
  Graph inference(device(), [&] { kernels::scale_into({result}, network.run().value()); });
  for (int seed = 2; seed <= 4; ++seed) {
    seeded::set_weights(network.store(), seed);
    const Doubles expected = network.fused();
    inference.run();
    EXPECT_EQ(to_doubles(result), expected);
  }
}

}  // namespace
}  // namespace kerf
