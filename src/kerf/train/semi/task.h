#pragma once

#include "kerf/data/batches.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/models/model.h"
#include "kerf/train/semi/options.h"

namespace kerf {

/// What a semi-supervised method is given. The model and the batches must outlive the method.
struct SemiTask {
  const Model* model = nullptr;
  Batches* labelled = nullptr;
  Batches* unlabelled = nullptr;  ///< of the same size and framing
  LossOptions loss;               ///< on the labelled images
  float auxiliary_weight = 0;     ///< of a network's second head in that loss
  int steps_per_epoch = 1;
  int epochs = 1;
  SemiOptions options;  ///< resolved

  int batch() const { return labelled->options().batch; }
  Size crop() const { return labelled->options().framing.crop; }
  int classes() const { return loss.classes; }
  Device device() const { return model->compute().device; }
  Tensor new_input() const { return model->new_input(batch(), crop()); }
};

}  // namespace kerf
