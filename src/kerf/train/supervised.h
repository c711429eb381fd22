#pragma once

#include "kerf/data/batches.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/models/model.h"
#include "kerf/train/method.h"

namespace kerf {

/// The loss of a network's main head, plus `auxiliary_weight` times that of its second, if that has run.
Var loss_of_heads(const Logits& logits, const Tensor& labels, const LossOptions& options, float auxiliary_weight);

/// Learning from masks.
class Supervised : public Method {
 public:
  /// The model and the batches must outlive it. `auxiliary_weight` is that of a second head's loss.
  Supervised(const Model& model, Batches& batches, LossOptions loss, float auxiliary_weight = 0.5f);

  void select(int64_t step) override { batches_->select(step); }
  Var loss() override;
  bool spans_ranks() const override { return true; }
  int passes() const override { return batches_->options().passes; }

 private:
  const Model* model_;
  Batches* batches_;
  LossOptions loss_;
  float auxiliary_weight_;
};

}  // namespace kerf
