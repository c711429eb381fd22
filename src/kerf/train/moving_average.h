#pragma once

#include "kerf/models/model.h"

namespace kerf {

/// A second model whose weights trail those of the one being trained: a teacher, or a key encoder. It has no gradients.
/// It can be given the same training layers as its leader, and they then trail too.
class MovingAverage {
 public:
  /// Where BatchNorm's running statistics come from.
  enum class Statistics { own, averaged };

  /// The leader must outlive it.
  explicit MovingAverage(const Model& leader, Statistics statistics = Statistics::own);

  const Model& model() const { return model_; }

  /// Makes it equal to the leader.
  void start() const;
  /// The host's part of a step: the share of its own weights that the next update keeps.
  void select(double momentum) const;
  /// The device's part.
  void update() const;

  LazyTensors state() const;
  void load_state(const NamedTensors& state) const;

 private:
  void follow(Statistics statistics) const;

  const nn::ParameterStore* leader_;
  Statistics statistics_;
  Model model_;
  Tensor momentum_;
};

}  // namespace kerf
