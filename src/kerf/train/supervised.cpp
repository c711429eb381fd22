#include "kerf/train/supervised.h"

#include "kerf/autograd/ops.h"

namespace kerf {

Var Supervised::loss() {
  const Tensor input = model_->new_input(batches_->options().batch, batches_->options().framing.crop);
  const Tensor labels = batches_->render(model_->normalization(), input);
  const Logits logits = model_->network()(input);
  Var loss = segmentation_loss(logits.main, labels, loss_);
  if (!logits.auxiliary) return loss;
  return add(loss, segmentation_loss(logits.auxiliary, labels, loss_), auxiliary_weight_);
}

}  // namespace kerf
