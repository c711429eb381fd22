#pragma once

#include "kerf/autograd/var.h"
#include "kerf/tensor/safetensors.h"

namespace kerf {

class Model;

/// What a model learns from. The Trainer does the rest of a step. Layers and buffers of the method's own, such as a
/// projection head or a queue, come from nn::add_training_layers.
class Method {
 public:
  virtual ~Method() = default;

  /// The host's part of a step: whatever depends on its number goes to device memory here.
  virtual void select(int64_t step) = 0;
  /// The device's part, up to an f32 scalar. A GPU captures it once and replays it, so it must not read the device.
  virtual Var loss() = 0;
  /// Of the selected step. Steps of different phases may do different work, so a new phase is captured anew.
  virtual int phase() const { return 0; }
  /// Whether each rank takes its own part of the batch, and loss() gives the loss of them all. Otherwise it runs alone.
  virtual bool spans_ranks() const { return false; }
  /// How often a step calls loss(), each time for the part of the batch that nn::Mode::pass names.
  virtual int passes() const { return 1; }
  /// The device's part that follows the update of the weights.
  virtual void after_update() {}

  /// Before the first step of a new run, once the model has its starting weights.
  virtual void start() {}
  /// What the coming steps depend on, beyond the model's parameters.
  virtual LazyTensors state() const { return {}; }
  virtual void load_state(const NamedTensors& /*state*/) {}
  /// The model to validate and to keep, such as a teacher, if it is not the one that is trained.
  virtual const Model* result() const { return nullptr; }
};

}  // namespace kerf
