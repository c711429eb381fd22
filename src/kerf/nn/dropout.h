#pragma once

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/nn/store.h"
#include "kerf/tensor/ranks.h"

namespace kerf::nn {

/// Drops only in training. Its draws depend on the step's seed and on its scope, which must be its own.
class Dropout {
 public:
  Dropout(const Scope& scope, float rate, DropUnit unit = DropUnit::element)
      : mode_(&scope.mode()), rate_(rate), unit_(unit), layer_(Random(0).fork(scope.prefix())) {}

  /// residual + what is kept of x. `residual` is optional.
  Var operator()(const Var& x, const Var& residual = {}) const { return dropout(x, mask(), residual); }

  DropMask mask() const {
    if (!mode_->is_training || !mode_->noise_seed) return {};
    return {rate_, unit_, layer_, mode_->noise_seed, ranks::part_of_batch(mode_->pass)};
  }

 private:
  const Mode* mode_;
  float rate_;
  DropUnit unit_;
  Random layer_;
};

}  // namespace kerf::nn
