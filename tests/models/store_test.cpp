#include "kerf/nn/store.h"

#include <gmock/gmock.h>

#include "kerf/nn/layers.h"

#include "support/support.h"

namespace kerf {
namespace {

struct TwoLayers {
  TwoLayers(Target target, uint64_t seed, const NamedTensors& given = {}) {
    store.allocate(target.device, target.dtype);
    store.initialize(seed, given);
  }

  Doubles values(const char* name) const { return to_doubles(store.find(name)->values()); }

  nn::ParameterStore store;
  nn::Conv2d first{nn::Scope(store) / "first", {.in = 3, .out = 5}};
  nn::Conv2d last{nn::Scope(store) / "last", {.in = 5, .out = 2}};
};

KERF_TEST_ON_BOTH_DEVICES(Store);

TEST_P(Store, DrawsTheSameWhateverElseIsGiven) {
  const Tensor given = random_tensor({5, 3, 3, 3}, {Device::cpu, DType::f32}, 1);
  const TwoLayers layers(GetParam(), 7, {{"first.weight", given}});
  EXPECT_EQ(layers.values("first.weight"), to_doubles(given));
  EXPECT_EQ(layers.values("last.weight"), TwoLayers(GetParam(), 7).values("last.weight"));
  EXPECT_NE(layers.values("last.weight"), TwoLayers(GetParam(), 8).values("last.weight"));
}

TEST_P(Store, ARefusedStateChangesNothing) {
  const TwoLayers layers(GetParam(), 1);
  const Doubles before = to_doubles(layers.store.arenas().weights);
  NamedTensors state = TwoLayers(GetParam(), 2).store.state();
  const auto expect_refusal = [&](const char* fault) {
    EXPECT_THAT(error_of([&] { layers.store.load_state(state); }), testing::HasSubstr(fault));
    EXPECT_EQ(to_doubles(layers.store.arenas().weights), before) << fault;
  };
  state["last.weight"] = Tensor::zeros({2, 5, 3, 3}, DType::i32);
  expect_refusal("last.weight should be f32 or bf16");
  state["last.weight"] = Tensor::zeros({2, 5}, DType::f32);
  expect_refusal("last.weight should be [2, 5, 3, 3]");
  state.erase("last.weight");
  expect_refusal("last.weight is missing");
}

}  // namespace
}  // namespace kerf
