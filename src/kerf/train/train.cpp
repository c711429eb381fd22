#include "kerf/train/train.h"

#include "kerf/autograd/ops.h"
#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/data/held_out.h"
#include "kerf/data/mask_signs.h"
#include "kerf/eval/report.h"
#include "kerf/eval/validator.h"
#include "kerf/tensor/pool.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/batch_statistics.h"
#include "kerf/train/first_batch.h"
#include "kerf/train/learner.h"
#include "kerf/train/loop.h"
#include "kerf/train/rehearsal.h"
#include "kerf/train/run.h"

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

std::optional<UnlabeledImages> open_unlabelled(const SemiOptions& semi, const Dataset& data) {
  if (!semi.method) return std::nullopt;
  require(!data.multilabel(),
          "--method {} needs one class for each pixel, and this data is multi-label. Train without it, and then learn "
          "from the unlabelled images with kerf adapt --method pseudo",
          to_text(*semi.method));
  const UnlabeledImages all(semi.unlabeled,
                            {.reading = data.resolved(),
                             .format = kernels::PixelFormat{data.format().channels, data.format().dtype},
                             .mask_colors = most_mask_colors(data),
                             .cache_bytes = memory_bytes(Device::cpu) / 8});
  return without_held_out(all, data);
}

uint64_t digest_of(const Dataset& data, const std::optional<UnlabeledImages>& unlabelled) {
  Random digest(data.split().train.size());
  for (const std::vector<int>& indices : {data.split().train, data.split().val}) {
    for (const int index : indices) {
      const Sample& sample = data.samples()[index];
      digest = digest.fork(sample.digest);
      for (const int64_t pixels : sample.pixels) digest = digest.fork(pixels);
    }
  }
  return (unlabelled ? digest.fork(unlabelled->digest()) : digest).bits();
}

std::function<Scores()> validation(const Model& model, const Dataset& data, const Plan& plan) {
  if (data.split().val.empty()) return [classes = classes_of(data)] { return no_scores(classes); };
  const auto loss = [&plan](const Tensor& logits, const Tensor& masks) {
    const Var full = resize(logits, masks.nhwc().size(), Interpolation::bilinear);
    if (plan.recipe.own_loss) return plan.recipe.own_loss(full, masks, plan.loss.classes).value();
    return segmentation_loss(full, masks, plan.loss).value();
  };
  Validator validator(data, data.split().val, model.compute().device, plan.model.size, plan.model.shrink);
  return [&model, loss, validator = std::move(validator)] {
    return validator.score([&](const Tensor& images) { return model.logits(images); }, loss);
  };
}

void recompute_on_first_batches(const Model& model, Batches& batches, int count) {
  Tensor input = model.new_input(batches.images_per_pass(), batches.options().framing.crop);
  const int passes = batches.options().passes;
  const auto input_of = [&](int64_t turn) {
    const auto pass = static_cast<int>(turn % passes);
    if (pass == 0) batches.select(turn / passes);
    batches.render(model.normalization(), input, pass);
    return input;
  };
  recompute_statistics(model, int64_t{count} * passes, input_of, Averaging::pooled, /*spans_ranks=*/true);
}

// Prints the plan, once it has its final length.
void announce(Plan& plan, TrainingBatches& batches, Compute compute, const Stopwatch& since_start) {
  note("model: {} on {}, {:.1f} M parameters; {}{}", plan.model.architecture, plan.model.encoder,
       plan.network.parameters / 1e6, compute.text(),
       ranks::count() > 1 ? fmt::format(", on each of {} ranks", ranks::count()) : "");
  if (plan.recipe.has_begun) {
    if (plan.asked.time) note("the run has its length already, so --time does not apply");
    note("{}", plan.description());
    return;
  }
  const double seconds = rehearse(plan, batches, compute, since_start);
  note("{}\nplan: expected to take about {}", plan.description(), format_duration(seconds));
}

TrainSummary fit(const RunOptions& options, const RunFolder& folder, const Dataset& data,
                 const std::optional<UnlabeledImages>& unlabelled, Plan& plan, Compute compute,
                 const Stopwatch& since_start) {
  TrainingBatches batches(plan, data, unlabelled, compute.device);
  announce(plan, batches, compute, since_start);

  Learner learner(plan, batches, compute);
  const Model& result = learner.trainer.result();
  const auto validate = [&, score = validation(result, with_planned_validation(data, plan), plan)] {
    if (plan.recipe.norm_batches > 0) recompute_on_first_batches(result, batches.labelled, *plan.recipe.norm_batches);
    return score();
  };
  const LoopOptions loop{plan.steps_per_epoch, plan.batches.batch, validate, plan.recipe.select};
  if (!batches.labelled.is_streaming()) data.drop_cache();

  const RunStart start{digest_of(data, unlabelled), [&] { learner.set_starting_weights(plan); }};
  RunState state = begin_run(options, folder, plan.recipe, learner.trainer, start);
  if (ranks::is_first()) save_split(folder.split(), data.split(), data.samples());
  if (ranks::is_first() && state.step == 0) save_first_batch(folder, learner.model, batches.labelled);
  return run_epochs(folder, learner.trainer, loop, std::move(state));
}

}  // namespace

TrainSummary train(const TrainOptions& options) {
  const Stopwatch since_start;
  Recipe recipe = options.recipe;
  if (const std::optional<fs::path> config = options.run.stored_settings()) recipe.go_on_from(*config);
  recipe.check();
  RunFolder::check_is_free(options.run);
  const Compute compute = recipe.compute.resolve();
  const Dataset data = open_data(recipe);
  const std::optional<UnlabeledImages> unlabelled = open_unlabelled(recipe.semi, data);
  Plan plan = make_plan(recipe, data, compute, unlabelled ? unlabelled->size() : 0);

  const RunFolder folder(options.run.out);
  RunFolder::check_is_free(options.run);  // another process may have run there while the data was read
  TrainSummary summary = fit(options.run, folder, data, unlabelled, plan, compute, since_start);
  Pool::current(compute.device)->trim();
  if (ranks::is_first()) write_report(folder.path(), with_planned_validation(data, plan), compute);
  return summary;
}

}  // namespace kerf
