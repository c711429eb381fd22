#include "kerf/train/own_loss.h"

#include "kerf/autograd/ops.h"

namespace kerf {

ByOwnLoss::ByOwnLoss(const Model& model, Batches& batches, const Recipe& recipe)
    : model_(&model), batches_(&batches), loss_(recipe.own_loss), auxiliary_weight_(recipe.auxiliary_weight) {
  model.parameters().mode().uses_auxiliary_head = auxiliary_weight_ > 0;
}

Var ByOwnLoss::loss() {
  const Tensor input = model_->new_input(batches_->options().batch, batches_->options().framing.crop);
  const Tensor labels = batches_->render(model_->normalization(), input);
  const Logits logits = model_->network()(input);
  const auto loss_of = [&](const PendingResize& head) {
    return loss_(head.resized(), labels, model_->spec().class_count());
  };
  const Var main = loss_of(logits.main);
  return logits.auxiliary ? add(main, loss_of(logits.auxiliary), auxiliary_weight_) : main;
}

}  // namespace kerf
