#pragma once

#include "kerf/data/batches.h"
#include "kerf/models/model.h"
#include "kerf/train/method.h"
#include "kerf/train/options.h"

namespace kerf {

/// Learning from masks, by a loss that a program has given. That knows nothing of other ranks, so it runs alone.
class ByOwnLoss : public Method {
 public:
  /// The model and the batches must outlive it.
  ByOwnLoss(const Model& model, Batches& batches, const Recipe& recipe);

  void select(int64_t step) override { batches_->select(step); }
  Var loss() override;

 private:
  const Model* model_;
  Batches* batches_;
  OwnLoss loss_;
  float auxiliary_weight_;
};

}  // namespace kerf
