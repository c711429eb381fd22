#include "kerf/train/learner.h"

#include "kerf/models/weights/pretrained.h"

namespace kerf {

Learner::Learner(const Plan& plan, Batches& batches, Compute compute)
    : model(plan.model, compute),
      method(model, batches, plan.loss, static_cast<float>(plan.recipe.auxiliary_weight)),
      trainer(model, method, plan.optimizer, plan.recipe.seed) {
  model.parameters().mode().freezes_batch_norm = plan.recipe.freeze_batch_norm;
}

void Learner::set_starting_weights(const Plan& plan) const {
  model.parameters().initialize(plan.recipe.seed);
  if (const auto& bias = plan.network.classifier_bias) {
    model.parameters().find(*bias)->assign(Tensor::from(plan.prior_logits));
  }
  load_pretrained(model, plan.recipe.weights);
}

}  // namespace kerf
