#include "kerf/train/learner.h"

#include "kerf/base/log.h"
#include "kerf/models/weights/pretrained.h"
#include "kerf/train/own_loss.h"
#include "kerf/train/semi/cct.h"
#include "kerf/train/semi/u2pl.h"
#include "kerf/train/supervised.h"

namespace kerf {
namespace {

Examples with_blank_masks(Examples examples) {
  examples.planes = 1;
  examples.mask = [sizes = examples.sizes](int index) {
    return Tensor::zeros({sizes[index].height, sizes[index].width, 1}, DType::u8);
  };
  return examples;
}

std::unique_ptr<Method> make_method(const Plan& plan, const Model& model, TrainingBatches& batches) {
  const Recipe& recipe = plan.recipe;
  const auto auxiliary_weight = static_cast<float>(recipe.auxiliary_weight);
  model.parameters().mode().freezes_batch_norm = recipe.freeze_batch_norm;
  model.parameters().mode().has_local_batch_norm = recipe.local_batch_norm;
  if (recipe.own_loss) return std::make_unique<ByOwnLoss>(model, batches.labelled, recipe);
  if (!recipe.semi.method) return std::make_unique<Supervised>(model, batches.labelled, plan.loss, auxiliary_weight);
  SemiTask task{.model = &model,
                .labelled = &batches.labelled,
                .unlabelled = &batches.unlabelled.value(),
                .loss = plan.loss,
                .auxiliary_weight = auxiliary_weight,
                .steps_per_epoch = plan.steps_per_epoch,
                .epochs = *recipe.epochs,
                .options = recipe.semi};
  if (recipe.semi.method == SemiMethod::cct) return std::make_unique<Cct>(std::move(task));
  return std::make_unique<U2pl>(std::move(task));
}

}  // namespace

TrainingBatches::TrainingBatches(const Plan& plan, const Dataset& data, const std::optional<UnlabeledImages>& images,
                                 Device device)
    : labelled(Examples::of(data, data.split().train), plan.batches, device) {
  if (labelled.is_streaming()) note("the training images do not fit in the device's memory, so they are streamed");
  if (!images) return;
  const BatchOptions options{.batch = plan.batches.batch,
                             .framing = plan.batches.framing,
                             .seed = Random(plan.recipe.seed).fork("unlabelled").bits(),
                             .resident_bytes = memory_bytes(device) / 8};
  const Examples examples = images->examples();
  unlabelled.emplace(plan.recipe.semi.method == SemiMethod::u2pl ? with_blank_masks(examples) : examples, options,
                     device);
  if (!unlabelled->is_streaming()) images->drop_cache();
}

Learner::Learner(const Plan& plan, TrainingBatches& batches, Compute compute)
    : model(plan.model, compute),
      method(make_method(plan, model, batches)),
      trainer(model, *method, plan.optimizer, plan.recipe.seed) {}

void Learner::set_starting_weights(const Plan& plan) const {
  NamedTensors given = pretrained_weights(model, plan.recipe.weights);
  if (const auto& bias = plan.network.classifier_bias) given.try_emplace(*bias, Tensor::from(plan.prior_logits));
  model.parameters().initialize(plan.recipe.seed, given);
}

}  // namespace kerf
