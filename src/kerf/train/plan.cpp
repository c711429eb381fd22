#include "kerf/train/plan.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/spaced.h"
#include "kerf/data/findings.h"
#include "kerf/data/image_format.h"
#include "kerf/eval/training_data.h"
#include "kerf/tensor/labels.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/planning/loss_choice.h"
#include "kerf/train/planning/model_choice.h"
#include "kerf/train/planning/windows.h"

namespace kerf {
namespace {

constexpr double kStepShareOfMemory = 0.4;  // the rest is for the images and for validation
constexpr double kUsualRareCrops = 0.33;
constexpr double kTransformerRate = 1e-4;
constexpr int kLagsToSettle = 10;
constexpr int kMostNormBatches = 8;

// Of the validation images too, so that the folds and seeds of one set get one plan.
DataProfile profile_for_planning(const Dataset& data) {
  std::vector<int> indices = data.split().train;
  indices.insert(indices.end(), data.split().val.begin(), data.split().val.end());
  std::ranges::sort(indices);
  return profile_of(Examples::of(data, indices), data.format().mean);
}

// For each labelled pixel. An unlabelled batch doubles the step, and a teacher or CCT's decoders add to that.
ModelProfile step_profile(const Plan& plan) {
  constexpr int kLogitsInCctDecoders = 30 * 4;
  ModelProfile step = plan.network;
  const std::optional<SemiMethod> method = plan.asked.semi.method;
  if (!method) return step;
  step.multiply_adds *= method == SemiMethod::u2pl ? 3 : 2;
  step.activations *= 2;
  if (method == SemiMethod::cct)
    step.activations += kLogitsInCctDecoders * round_up(plan.model.class_count(), kChannelMultiple);
  return step;
}

StepLimits step_limits(const ModelProfile& network, Compute compute, int parts) {
  const size_t memory = std::ranges::min(ranks::gather_values(memory_bytes(compute.device)));
  const double pixels = network.pixels_within(kStepShareOfMemory * static_cast<double>(memory), compute.dtype);
  return {.device = compute.device, .pixels = pixels, .parts = parts};
}

void choose_rates(Recipe& recipe, const ModelProfile& network) {
  if (recipe.lr) return;
  const bool is_adamw = recipe.optimizer == OptimizerKind::adamw;
  recipe.lr = is_adamw ? 1e-3 : 1e-2;
  const bool tunes_transformer = network.has_attention && recipe.weights != "none" && !recipe.freeze_encoder;
  if (is_adamw && tunes_transformer && !recipe.encoder_lr) recipe.encoder_lr = kTransformerRate;
}

double step_work(const Plan& plan) {
  return step_profile(plan).step_work(static_cast<double>(*plan.recipe.batch * plan.recipe.crop->area()));
}

Effort count_effort(const Plan& plan, const Split& split, const DataProfile& profile) {
  const int larger_set = std::max(static_cast<int>(split.train.size()), plan.unlabelled_images);
  const WindowGrid grid = plan.model.windows_over(plan.model.input_size(profile.typical_size));
  const auto val_pixels = static_cast<double>(grid.count() * grid.window().area());
  return {.steps_per_pass = BatchOrder(larger_set, *plan.recipe.batch, 0).steps_per_epoch(),
          .val_images = static_cast<int>(split.val.size()),
          .per_val_image = plan.network.inference_work(val_pixels) / step_work(plan)};
}

Length length_of(const Recipe& recipe) { return {recipe.epochs, recipe.steps_per_epoch, recipe.val_images}; }

Length choose_length(const Plan& plan, const DataProfile& profile, Device device) {
  if (plan.asked.epochs) return length_of(plan.asked);
  const double windows = count_windows(plan.recipe, profile) + plan.unlabelled_images;
  const double steps = steps_to_learn(windows, plan.recipe.weights != "none");
  const auto most_steps = device == Device::cpu ? std::optional(steps_on_a_cpu(step_work(plan))) : std::nullopt;
  return length_for_steps(length_of(plan.asked), plan.effort, steps, most_steps);
}

// In a short run, BatchNorm's running statistics never catch up with the weights.
std::optional<int> choose_norm_batches(const Plan& plan) {
  if (plan.asked.norm_batches || plan.asked.has_begun) return plan.asked.norm_batches;
  if (plan.recipe.freeze_batch_norm || plan.steps() >= kLagsToSettle * plan.network.statistics_lag) return std::nullopt;
  return std::clamp(plan.steps_per_epoch, 2, kMostNormBatches);
}

void set_length(Plan& plan, const Length& length) {
  Recipe& recipe = plan.recipe;
  recipe.epochs = length.epochs;
  recipe.steps_per_epoch = length.steps_per_epoch;
  recipe.val_images = length.val_images;
  require<UsageError>(recipe.warmup_epochs < *recipe.epochs, "--warmup-epochs must be fewer than the {} epochs",
                      *recipe.epochs);
  plan.steps_per_epoch = plan.effort.steps_per_epoch(length);
  plan.optimizer.schedule.steps = int64_t{*recipe.epochs} * plan.steps_per_epoch;
  plan.optimizer.schedule.warmup_steps = static_cast<int64_t>(recipe.warmup_epochs * plan.steps_per_epoch);
  recipe.semi = plan.asked.semi.resolved(*recipe.epochs, plan.steps_per_epoch);
  recipe.norm_batches = choose_norm_batches(plan);
  plan.effort.per_epoch = recipe.norm_batches.value_or(0) / kForwardPassesPerStep;
}

}  // namespace

Plan make_plan(const Recipe& asked, const Dataset& data, Compute compute, int unlabelled_images) {
  require(!data.split().train.empty(), "there are no images to train on");
  require_metric_for(asked.select, data.multilabel());
  Plan plan{.recipe = asked, .asked = asked, .unlabelled_images = unlabelled_images};
  Recipe& recipe = plan.recipe;
  recipe.time.reset();
  if (!recipe.data.empty()) recipe.data = fs::weakly_canonical(fs::absolute(recipe.data));
  recipe.reading = data.resolved();

  choose_model(recipe, data.format());
  plan.model = {.architecture = *recipe.model,
                .encoder = *recipe.encoder,
                .classes = data.classes(),
                .multilabel = data.multilabel(),
                .normalization = {recipe.mean, recipe.deviation},
                .image_dtype = data.format().dtype,
                .size = recipe.size,
                .training_data = TrainingData::of(data).to_values()};
  plan.network = profile_of(plan.model);

  const DataProfile profile = profile_for_planning(data);
  choose_windows(recipe, profile, step_limits(step_profile(plan), compute, ranks::count() * recipe.accumulate));
  if (!recipe.rare_crops && profile.has_rare_class) recipe.rare_crops = kUsualRareCrops;
  plan.model.shrink = recipe.shrink.value_or(1);
  plan.model.window = window_to_keep(*recipe.crop, plan.network);
  plan.batches = {.batch = *recipe.batch,
                  .passes = recipe.accumulate,
                  .framing = {.size = recipe.size,
                              .crop = *recipe.crop,
                              .augmentation = recipe.augmentation,
                              .value_range = value_range(data.format()),
                              .shrink = plan.model.shrink},
                  .seed = recipe.seed,
                  .rare_share = recipe.rare_crops.value_or(0)};

  plan.loss = choose_loss(recipe, data, compute.device);
  plan.prior_logits = prior_logits(data);
  choose_rates(recipe, plan.network);
  plan.optimizer = {
      .kind = recipe.optimizer,
      .schedule = {.kind = recipe.schedule, .peak_rate = *recipe.lr},
      .weight_decay = recipe.weight_decay,
      .encoder_rate_factor = recipe.freeze_encoder ? 0 : recipe.encoder_lr.value_or(*recipe.lr) / *recipe.lr};
  plan.effort = count_effort(plan, data.split(), profile);
  set_length(plan, choose_length(plan, profile, compute.device));
  return plan;
}

double Plan::length_in_steps() const { return effort.of_run(length_of(recipe)); }

void Plan::fit_to(double budget) {
  // Twice, because a run that turns out short recomputes its statistics, which takes time too.
  for (int round = 0; round < 2; ++round) set_length(*this, length_for_budget(length_of(asked), effort, budget));
}

std::string Plan::description() const {
  std::string text = fmt::format("plan: {} epoch(s) of {} steps, each on {} windows of {}", *recipe.epochs,
                                 steps_per_epoch, *recipe.batch, to_text(*recipe.crop));
  if (recipe.size) text += fmt::format(" of images stretched to {}", to_text(*recipe.size));
  if (model.shrink > 1) text += fmt::format(" of images shrunk {} times", model.shrink);
  if (recipe.steps_per_epoch) {
    text += fmt::format("; {:.1f} passes over the images", static_cast<double>(steps()) / effort.steps_per_pass);
  }
  const Augmentation& changes = recipe.augmentation;
  text += fmt::format("\nplan: flip {}, zoom {:g} to {:g}", to_text(*changes.flip), changes.scale[0], changes.scale[1]);
  if (batches.rare_share > 0) text += fmt::format(", {:.0f}% of the windows on a rare class", 100 * batches.rare_share);
  text += fmt::format("\nplan: {} loss, {} at {:g}{}, {} schedule", to_text(recipe.loss), to_text(recipe.optimizer),
                      *recipe.lr, recipe.encoder_lr ? fmt::format(" ({:g} in the encoder)", *recipe.encoder_lr) : "",
                      to_text(recipe.schedule));
  if (recipe.semi.method) {
    text += fmt::format("\nplan: {} on {}, with as many windows of them in each step", to_text(*recipe.semi.method),
                        count_of(unlabelled_images, "unlabelled image"));
  }
  if (recipe.val_images.value_or(effort.val_images) < effort.val_images) {
    text += fmt::format("\nplan: validation and the report use {} of the {} validation images; kerf eval scores all",
                        *recipe.val_images, effort.val_images);
  }
  return text;
}

Dataset with_planned_validation(Dataset data, const Plan& plan) {
  if (!plan.recipe.val_images) return data;
  // In this order, an even choice takes each combination of classes in its share.
  const auto classes_in = [&](int index) {
    std::vector<bool> present;
    for (const int64_t pixels : data.samples()[index].pixels) present.push_back(pixels > 0);
    return present;
  };
  Split split = data.split();
  std::ranges::stable_sort(split.val, {}, classes_in);
  split.val = evenly_spaced(split.val, *plan.recipe.val_images);
  std::ranges::sort(split.val);
  data.set_split(std::move(split));
  return data;
}

}  // namespace kerf
