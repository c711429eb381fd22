#include "kerf/train/plan.h"

#include <algorithm>
#include <cmath>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/text.h"
#include "kerf/eval/training_data.h"
#include "kerf/models/model.h"
#include "kerf/models/registry.h"

namespace kerf {
namespace {

constexpr int kDefaultBatch = 8;
constexpr int kAimedSteps = 3000;
constexpr int kFewestEpochs = 10;
constexpr int kMostEpochs = 200;
constexpr int64_t kLargestCrop = 512 * 512;
constexpr int kCoarsestStride = 32;

Size typical_size(const Dataset& data) {
  std::vector<int> heights;
  std::vector<int> widths;
  for (const int index : data.split().train) {
    heights.push_back(data.samples()[index].size.height);
    widths.push_back(data.samples()[index].size.width);
  }
  return {median(heights), median(widths)};
}

// Images are cut rather than shrunk, which would lose thin defects.
Size choose_crop(Size image) {
  const auto whole_strides = [](int side) { return std::max(side / kCoarsestStride, 1) * kCoarsestStride; };
  Size crop{whole_strides(image.height), whole_strides(image.width)};
  while (crop.area() > kLargestCrop) (crop.height > crop.width ? crop.height : crop.width) -= kCoarsestStride;
  return crop;
}

// The square root of each class's rarity: the full ratio makes a model see the rarest class everywhere.
std::vector<double> balanced_weights(const Dataset& data) {
  std::vector<double> pixels(data.classes().size());
  double labelled = 0;
  for (const int index : data.split().train) {
    const Sample& sample = data.samples()[index];
    for (size_t c = 0; c < pixels.size(); ++c) pixels[c] += static_cast<double>(sample.pixels[c]);
    labelled += static_cast<double>(sample.size.area());
  }
  std::vector<double> present = pixels;
  std::erase(present, 0);
  const double usual = present.empty() ? 0 : median(present);
  for (double& weight : pixels) {
    const double rarity = weight == 0 ? 1 : (data.multilabel() ? labelled - weight : usual) / weight;
    weight = std::round(100 * std::clamp(std::sqrt(rarity), 0.1, 10.0)) / 100;
  }
  return pixels;
}

// The model that --weights names, if kerf wrote it.
std::optional<ModelSpec> starting_model(const std::string& weights) {
  std::error_code not_a_path;
  if (weights == "none" || weights == "imagenet" || weights == "coco" || !fs::exists(weights, not_a_path)) return {};
  const fs::path file = Model::file_of(weights);
  return file.extension() == ".safetensors" ? spec_in(load_safetensors(file).metadata, file) : std::nullopt;
}

Normalization choose_normalization(const ImageFormat& format, const std::optional<ModelSpec>& start) {
  if (start && start->channels() == format.channels && start->image_dtype == format.dtype) return start->normalization;
  if (format.channels == 3 && format.dtype == DType::u8) return Normalization::imagenet();
  Normalization measured{format.mean, format.deviation};
  std::ranges::replace(measured.deviation, 0.0, 1.0);
  return measured;
}

std::string usual_model(const std::string& weights) { return weights == "coco" ? "deeplabv3" : "unet"; }

void resolve_model(Recipe& recipe, const ImageFormat& format) {
  if (!recipe.model || !recipe.encoder || recipe.mean.empty()) {
    const std::optional<ModelSpec> start = starting_model(recipe.weights);
    recipe.model = recipe.model.value_or(start ? start->architecture : usual_model(recipe.weights));
    recipe.encoder = recipe.encoder.value_or(start ? start->encoder : usual_encoder(*recipe.model));
    if (recipe.mean.empty()) {
      const Normalization normalization = choose_normalization(format, start);
      recipe.mean = normalization.mean;
      recipe.deviation = normalization.deviation;
    }
  }
  const bool has_encoder = *recipe.encoder != kNoEncoder;
  if (recipe.weights.empty()) recipe.weights = has_encoder ? "imagenet" : "none";
  require<UsageError>(has_encoder || (!recipe.freeze_encoder && !recipe.encoder_lr),
                      "{} has no separate encoder to freeze, or to give its own rate", *recipe.model);
  require(std::ssize(recipe.mean) == format.channels, "--mean has {} value(s), but the images have {} channel(s)",
          recipe.mean.size(), format.channels);
}

LossOptions choose_loss(const Recipe& recipe, const Dataset& data, Device device) {
  const LossKind kind = recipe.loss;
  LossOptions loss{.classes = static_cast<int>(data.classes().size()),
                   .multilabel = data.multilabel(),
                   .cross_entropy = kind == LossKind::dice ? 0.f : 1.f,
                   .dice = kind == LossKind::ce || kind == LossKind::focal ? 0.f : 1.f,
                   .focal_gamma = kind == LossKind::focal || kind == LossKind::focal_dice ? 2.f : 0.f};
  std::vector<std::string> texts = recipe.class_weights;
  if (texts.empty()) return loss;
  if (texts.front() == "auto") {
    texts.clear();
    for (const double weight : balanced_weights(data)) texts.push_back(to_text(weight));
    note("class weights: {}", fmt::join(texts, ", "));
  }
  require(std::ssize(texts) == loss.classes, "--class-weights has {} value(s), but the data has {} classes",
          texts.size(), loss.classes);
  std::vector<float> weights(texts.size());
  std::ranges::transform(texts, weights.begin(), [](const std::string& text) { return *parse_number<double>(text); });
  loss.class_weights = Tensor::from(weights, device);
  return loss;
}

OptimizerOptions resolve_optimizer(Recipe& recipe, int steps_per_epoch) {
  recipe.epochs =
      recipe.epochs.value_or(std::clamp(ceil_div(kAimedSteps, steps_per_epoch), kFewestEpochs, kMostEpochs));
  recipe.lr = recipe.lr.value_or(recipe.optimizer == OptimizerKind::adamw ? 1e-3 : 1e-2);
  require<UsageError>(recipe.warmup_epochs < *recipe.epochs, "--warmup-epochs must be fewer than the {} epochs",
                      *recipe.epochs);
  return {.kind = recipe.optimizer,
          .schedule = {.kind = recipe.schedule,
                       .peak_rate = *recipe.lr,
                       .steps = int64_t{*recipe.epochs} * steps_per_epoch,
                       .warmup_steps = static_cast<int64_t>(recipe.warmup_epochs * steps_per_epoch)},
          .weight_decay = recipe.weight_decay,
          .encoder_rate_factor = recipe.freeze_encoder ? 0 : recipe.encoder_lr.value_or(*recipe.lr) / *recipe.lr};
}

// Deeper images rarely use their whole range, so theirs is taken from their spread.
double value_range(const ImageFormat& format) {
  return format.dtype == DType::u8 ? 255 : 4 * std::ranges::min(format.deviation);
}

}  // namespace

Plan make_plan(Recipe recipe, const Dataset& data, Compute compute) {
  const auto images = static_cast<int>(data.split().train.size());
  require(images > 0, "there are no images to train on");
  require_metric_for(recipe.select, data.multilabel());
  if (!recipe.data.empty()) recipe.data = fs::weakly_canonical(fs::absolute(recipe.data));
  recipe.reading = data.resolved();
  resolve_model(recipe, data.format());
  recipe.crop = recipe.crop.value_or(choose_crop(recipe.size.value_or(typical_size(data))));
  recipe.augmentation.flip = recipe.augmentation.flip.value_or(Mirroring::horizontal);
  if (recipe.augmentation.scale.empty()) recipe.augmentation.scale = Augmentation::usual_scale();
  recipe.batch = recipe.batch.value_or(std::clamp(images, 2, kDefaultBatch));

  Plan plan;
  plan.model = {.architecture = *recipe.model,
                .encoder = *recipe.encoder,
                .classes = data.classes(),
                .multilabel = data.multilabel(),
                .normalization = {recipe.mean, recipe.deviation},
                .image_dtype = data.format().dtype,
                .size = recipe.size,
                .training_data = TrainingData::of(data, recipe.data).to_values()};
  plan.batches = {.batch = *recipe.batch,
                  .framing = {recipe.size, *recipe.crop, recipe.augmentation, value_range(data.format())},
                  .seed = recipe.seed};
  plan.steps_per_epoch = BatchOrder(images, *recipe.batch, recipe.seed).steps_per_epoch();
  plan.loss = choose_loss(recipe, data, compute.device);
  plan.optimizer = resolve_optimizer(recipe, plan.steps_per_epoch);
  plan.recipe = std::move(recipe);
  return plan;
}

std::string Plan::description() const {
  const std::string stretched = recipe.size ? fmt::format(" of images stretched to {}", to_text(*recipe.size)) : "";
  return fmt::format(
      "plan: {} epoch(s) of {} steps, each on {} windows of {}{}\nplan: {} loss, {} at {:g}, {} schedule",
      *recipe.epochs, steps_per_epoch, *recipe.batch, to_text(*recipe.crop), stretched, to_text(recipe.loss),
      to_text(recipe.optimizer), *recipe.lr, to_text(recipe.schedule));
}

}  // namespace kerf
