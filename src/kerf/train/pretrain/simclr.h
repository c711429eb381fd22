// SimCLR (Chen et al., 2020): each view must pick the other view of its image from all the views of the batch.
#pragma once

#include "kerf/data/view_pairs.h"
#include "kerf/models/model.h"
#include "kerf/nn/layers.h"
#include "kerf/train/method.h"

namespace kerf {

class SimClr : public Method {
 public:
  /// The model is an encoder alone. It and the pairs must outlive the method.
  SimClr(const Model& model, PairSource& pairs, float temperature);

  void select(int64_t step) override { pairs_->select(step, {}); }
  Var loss() override;
  bool spans_ranks() const override { return true; }

 private:
  class Head {
   public:
    Head(const nn::Scope& scope, int width);
    Var operator()(const Var& features) const;

   private:
    const nn::Parameter* hidden_;
    nn::BatchNorm hidden_norm_;
    const nn::Parameter* output_;
    nn::BatchNorm output_norm_;
  };

  const Model* model_;
  PairSource* pairs_;
  float temperature_;
  Head head_;
  Tensor pairings_;
};

/// Makes each block of a ResNet start as its shortcut, as SimCLR does. Other encoders stay as they are.
void silence_residual_branches(const Model& model);

}  // namespace kerf
