#pragma once

#include "kerf/tensor/graph.h"
#include "kerf/train/gradient_buckets.h"
#include "kerf/train/method.h"
#include "kerf/train/optimizer.h"

namespace kerf {

/// The training step, which `kerf train` runs and `kerf bench` times. On a GPU it is one graph launch, from cutting the
/// batch to updating the weights, and the host does not wait for it. Ranks take it together, and their
/// weights stay equal to the bit.
class Trainer {
 public:
  /// The model and the method must outlive it.
  Trainer(const Model& model, Method& method, const OptimizerOptions& options, uint64_t seed);
  Trainer(const Trainer&) = delete;
  Trainer& operator=(const Trainer&) = delete;

  /// Before the first step of a new run, once the model has its starting weights.
  void start() const;
  void step(int64_t number);

  /// The sum of the losses since the last call. It waits for the device.
  double take_loss_sum() const;
  const Optimizer& optimizer() const { return optimizer_; }
  /// The model to validate and to keep.
  const Model& result() const { return *result_; }

  /// The weights and all else that the coming steps depend on. Make the tensors before the next step.
  LazyTensors state() const;
  void load_state(const NamedTensors& state) const;

 private:
  void compute();
  void run_pass(int pass);
  void average_local_statistics() const;

  nn::ParameterStore* parameters_;
  Method* method_;
  const Model* result_;
  Optimizer optimizer_;
  GradientBuckets buckets_;
  Random noise_;
  Tensor loss_sum_;
  Graph graph_;
  int phase_ = 0;
};

}  // namespace kerf
