#pragma once

#include "kerf/kernels/select/pixels.h"
#include "kerf/train/method.h"
#include "kerf/train/semi/perturbed_decoders.h"
#include "kerf/train/semi/task.h"

namespace kerf {

/// Cross-consistency training (Ouali et al., 2020). The model learns from the masks as usual. On unlabelled images,
/// small decoders must reproduce its prediction from disturbed features, which makes the features robust.
class Cct : public Method {
 public:
  explicit Cct(SemiTask task);

  void select(int64_t step) override;
  Var loss() override;

 private:
  Var labelled_loss() const;
  Var unlabelled_loss() const;

  SemiTask task_;
  PerturbedDecoders decoders_;
  Tensor weight_;  // of the unlabelled loss at this step
  kernels::HardPixelRule hard_pixels_;
};

}  // namespace kerf
