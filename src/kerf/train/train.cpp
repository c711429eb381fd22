#include "kerf/train/train.h"

#include "kerf/autograd/ops.h"
#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/eval/report.h"
#include "kerf/eval/validator.h"
#include "kerf/models/weights/pretrained.h"
#include "kerf/tensor/pool.h"
#include "kerf/train/loop.h"
#include "kerf/train/plan.h"
#include "kerf/train/run.h"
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

uint64_t digest_of(const Dataset& data) {
  Random digest(data.split().train.size());
  for (const std::vector<int>& indices : {data.split().train, data.split().val}) {
    for (const int index : indices) {
      const Sample& sample = data.samples()[index];
      digest = digest.fork(sample.digest);
      for (const int64_t pixels : sample.pixels) digest = digest.fork(pixels);
    }
  }
  return digest.bits();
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
  Supervised method(model, batches, plan.loss, static_cast<float>(plan.recipe.auxiliary_weight));
  Trainer trainer(model, method, plan.optimizer, plan.recipe.seed);
  const LoopOptions loop{plan.steps_per_epoch, plan.batches.batch, validation(trainer.result(), data, plan),
                         plan.recipe.select};
  if (!batches.is_streaming()) data.drop_cache();

  const auto set_weights = [&] {
    model.parameters().initialize(plan.recipe.seed);
    load_pretrained(model, plan.recipe.weights);
  };
  RunState state = begin_run(options.run, folder, plan.recipe, trainer, {digest_of(data), set_weights});
  save_split(folder.split(), data.split(), data.samples());
  if (state.step == 0) save_first_batch(folder, model, batches);
  return run_epochs(folder, trainer, loop, std::move(state));
}

}  // namespace

TrainSummary train(const TrainOptions& options) {
  options.recipe.check();
  RunFolder::check_is_free(options.run);
  const Compute compute = options.recipe.compute.resolve();
  const Dataset data = open_data(options.recipe);
  const Plan plan = make_plan(options.recipe, data, compute);

  const RunFolder folder(options.run.out);
  RunFolder::check_is_free(options.run);  // another process may have run there while the data was read
  TrainSummary summary = fit(options, folder, data, plan, compute);
  Pool::current(compute.device)->trim();
  write_report(folder.path(), data, compute);
  return summary;
}

}  // namespace kerf
