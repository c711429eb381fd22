#include "kerf/train/train.h"

#include "kerf/autograd/ops.h"
#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/eval/report.h"
#include "kerf/eval/validator.h"
#include "kerf/models/weights/pretrained.h"
#include "kerf/tensor/pool.h"
#include "kerf/train/loop.h"
#include "kerf/train/resume.h"
#include "kerf/train/supervised.h"

namespace kerf {
namespace {

Dataset open_data(const Recipe& recipe) {
  require<UsageError>(!recipe.data.empty() || !recipe.reading.images.empty(),
                      "DATA is missing: name the folder or label file to train on");
  Dataset data =
      Dataset::open(recipe.data, recipe.reading, {.seed = recipe.seed, .cache_bytes = memory_bytes(Device::cpu) / 4});
  data.announce();
  return data;
}

std::function<Scores()> validation(const Model& model, const Dataset& data, const Plan& plan) {
  if (data.split().val.empty()) return [classes = classes_of(data)] { return no_scores(classes); };
  return [&, validator = Validator(data, data.split().val, model.compute().device, plan.model.size)] {
    return validator.score([&](const Tensor& images) { return model.logits(images); },
                           [&](const Tensor& logits, const Tensor& masks) {
                             const Var full = resize(logits, masks.nhwc().size(), Interpolation::bilinear);
                             return segmentation_loss(full, masks, plan.loss).value();
                           });
  };
}

void save_first_batch(const RunFolder& folder, const Model& model, Batches& batches) {
  const Tensor input = model.new_input(batches.options().batch, batches.options().framing.crop);
  batches.select(0);
  const Tensor labels = batches.render(model.normalization(), input);
  save_augmented_samples(folder.path(), input, model.spec().channels(), labels,
                         {.classes = model.spec().class_count(), .multilabel = model.spec().multilabel});
}

TrainSummary fit(const TrainOptions& options, const RunFolder& folder, const Dataset& data, const Plan& plan,
                 Compute compute) {
  const Model model(plan.model, compute);
  model.parameters().mode().freezes_batch_norm = plan.recipe.freeze_batch_norm;
  note("model: {} on {}, {:.1f} M parameters; {}", plan.model.architecture, plan.model.encoder,
       static_cast<double>(model.parameters().count()) / 1e6, compute.text());
  note("{}", plan.description());

  Batches batches(Examples::of(data, data.split().train), plan.batches, compute.device);
  if (batches.is_streaming()) note("the training images do not fit in the device's memory, so they are streamed");
  const LoopOptions loop{plan.steps_per_epoch, plan.batches.batch, validation(model, data, plan), plan.recipe.select};
  if (!batches.is_streaming()) data.drop_cache();
  Supervised method(model, batches, plan.loss, static_cast<float>(plan.recipe.auxiliary_weight));
  Trainer trainer(model, method, plan.optimizer, plan.recipe.seed);

  RunState state{.data_digest = digest_of(data)};
  if (options.resume && fs::exists(folder.last())) {
    state = resume(folder, plan, data, model, trainer);
  } else {
    if (options.resume) warn("{} has no checkpoint, so training starts from the beginning", folder.path());
    model.parameters().initialize(plan.recipe.seed);
    load_pretrained(model, plan.recipe.weights);
    // Only now, when all that could refuse has agreed, does an earlier run go.
    if (options.overwrite) folder.clear();
  }
  write_file(folder.config(), as_toml(plan.recipe), /*durable=*/true);
  save_split(folder.split(), data.split(), data.samples());
  if (state.step == 0) save_first_batch(folder, model, batches);
  return run_epochs(folder, model, trainer, loop, std::move(state));
}

}  // namespace

TrainSummary train(const TrainOptions& options) {
  options.recipe.check();
  RunFolder::check_is_free(options);
  const Compute compute = options.recipe.compute.resolve();
  const Dataset data = open_data(options.recipe);
  const Plan plan = make_plan(options.recipe, data, compute);

  const RunFolder folder(options.out);
  RunFolder::check_is_free(options);  // another process may have run there while the data was read
  TrainSummary summary = fit(options, folder, data, plan, compute);
  Pool::current(compute.device)->trim();
  write_report(folder.path(), data, compute);
  return summary;
}

}  // namespace kerf
