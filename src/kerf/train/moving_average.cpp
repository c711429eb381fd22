#include "kerf/train/moving_average.h"

#include "kerf/kernels/optim/follow.h"
#include "kerf/tensor/upload.h"

namespace kerf {
namespace {

constexpr const char* kAveragePrefix = "average.";

}  // namespace

MovingAverage::MovingAverage(const Model& leader, Statistics statistics)
    : leader_(&leader.parameters()),
      statistics_(statistics),
      model_(leader.spec(), leader.compute()),
      momentum_(Tensor::zeros({1}, DType::f32, leader.compute().device)) {}

void MovingAverage::start() const {
  select(0);
  follow(Statistics::averaged);
}

void MovingAverage::select(double momentum) const { upload_value(momentum_, static_cast<float>(momentum)); }

void MovingAverage::update() const { follow(statistics_); }

void MovingAverage::follow(Statistics statistics) const {
  const nn::Arenas& own = model_.parameters().arenas();
  kernels::follow({own.weights, own.bf16_weights, leader_->arenas().weights, momentum_});
  if (statistics == Statistics::averaged) {
    kernels::follow({.average = own.buffers, .leader = leader_->arenas().buffers, .momentum = momentum_});
  }
}

LazyTensors MovingAverage::state() const { return model_.parameters().lazy_state(kAveragePrefix); }

void MovingAverage::load_state(const NamedTensors& state) const {
  model_.parameters().load_state(state, kAveragePrefix);
}

}  // namespace kerf
