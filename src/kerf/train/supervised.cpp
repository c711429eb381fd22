#include "kerf/train/supervised.h"

#include "kerf/autograd/ops.h"

namespace kerf {

Var loss_of_heads(const Logits& logits, const Tensor& labels, const LossOptions& options, float auxiliary_weight) {
  Var loss = segmentation_loss(logits.main, labels, options);
  if (!logits.auxiliary) return loss;
  return add(loss, segmentation_loss(logits.auxiliary, labels, options), auxiliary_weight);
}

Supervised::Supervised(const Model& model, Batches& batches, LossOptions loss, float auxiliary_weight)
    : model_(&model), batches_(&batches), loss_(std::move(loss)), auxiliary_weight_(auxiliary_weight) {
  model.parameters().mode().uses_auxiliary_head = auxiliary_weight > 0;
  loss_.spans_ranks = true;
}

Var Supervised::loss() {
  const Tensor input = model_->new_input(batches_->images_per_pass(), batches_->options().framing.crop);
  const Tensor labels = batches_->render(model_->normalization(), input, model_->parameters().mode().pass);
  return loss_of_heads(model_->network()(input), labels, loss_, auxiliary_weight_);
}

}  // namespace kerf
