#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/kernels/optim/optim.h"
#include "kerf/models/model.h"
#include "kerf/train/schedule.h"

namespace kerf {

enum class OptimizerKind { adamw, sgd, lars };
inline std::vector<std::string> choices(OptimizerKind /*any*/) { return {"adamw", "sgd", "lars"}; }

struct OptimizerOptions {
  OptimizerKind kind = OptimizerKind::adamw;
  Schedule schedule;
  double weight_decay = 1e-4;
  /// The encoder's rate over the decoder's. At 0 the encoder is frozen, and its backward pass is left out.
  double encoder_rate_factor = 1;
};

/// Updates all of a model's weights from their gradients.
class Optimizer {
 public:
  /// Gives the model its gradients. The model must outlive it.
  Optimizer(const Model& model, const OptimizerOptions& options);

  const Schedule& schedule() const { return options_.schedule; }

  /// The host's part of a step: sends its rate and momentum to the device.
  void select(int64_t step) const;
  /// The device's part. From the first gradient that is not finite, it changes nothing any more.
  void update() const;
  /// Whether that has happened. It waits for the device.
  bool has_diverged() const;

  LazyTensors state() const;
  void load_state(const NamedTensors& state) const;

 private:
  /// Over the part of the arenas that `part_of` cuts from each.
  kernels::Update update_of(const std::function<Tensor(const Tensor&)>& part_of, double rate_factor) const;
  void update_range(int64_t first, int64_t length, double rate_factor) const;
  void update_by_lars() const;

  const nn::ParameterStore* parameters_;
  OptimizerOptions options_;
  std::string encoder_prefix_;
  int64_t encoder_length_;
  Tensor first_moments_;
  Tensor second_moments_;
  Tensor rates_;
  Tensor diverged_;
};

}  // namespace kerf
