#include "kerf/train/pretrain/recipe.h"

#include <algorithm>
#include <cmath>

#include "kerf/base/require_range.h"
#include "kerf/kernels/loss/contrast.h"
#include "kerf/models/decoders/encoder_alone.h"
#include "kerf/models/registry.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/planning/model_choice.h"

namespace kerf {
namespace {

constexpr int kFewestPairs = 4;  // MoCo's BatchNorm needs two groups of two
constexpr int kSmallestView = 16;
constexpr int kUsualView = 224;
constexpr int kLongestQueue = 65536;

template <class T>
void default_to(std::optional<T>& setting, std::type_identity_t<T> value) {
  if (!setting) setting = value;
}

/// As training would choose them, so that it can take them over.
void resolve_encoder(PretrainRecipe& recipe, const ImageFormat& format) {
  Recipe training{
      .encoder = recipe.encoder, .weights = recipe.weights, .mean = recipe.mean, .deviation = recipe.deviation};
  choose_model(training, format);
  require(training.encoder != kNoEncoder, "{} has no encoder to pretrain", recipe.weights);
  recipe.encoder = training.encoder;
  recipe.mean = training.mean;
  recipe.deviation = training.deviation;
}

void resolve_simclr(PretrainRecipe& recipe) {
  default_to(recipe.least_area, 0.08);
  default_to(recipe.jitter, 0.8);
  default_to(recipe.optimizer, OptimizerKind::lars);
  default_to(recipe.weight_decay, 1e-6);
  default_to(recipe.warmup_epochs, std::min(10.0, *recipe.epochs / 10.0));
  default_to(recipe.temperature, 0.1);
}

void resolve_moco(PretrainRecipe& recipe, int images) {
  default_to(recipe.least_area, 0.2);
  default_to(recipe.jitter, 0.4);
  default_to(recipe.optimizer, OptimizerKind::sgd);
  default_to(recipe.weight_decay, 1e-4);
  default_to(recipe.warmup_epochs, 0);
  default_to(recipe.temperature, 0.2);
  // A queue as long as the set would hold each query's own image among its negatives.
  default_to(recipe.queue, std::min(images / 2, kLongestQueue));
  default_to(recipe.key_momentum, *recipe.queue >= kLongestQueue ? 0.999 : 0.99);
}

double usual_rate(OptimizerKind optimizer, int batch) {
  if (optimizer == OptimizerKind::lars) return std::round(75 * std::sqrt(batch)) / 1000;
  return optimizer == OptimizerKind::sgd ? 0.03 * batch / 256 : 1e-3;
}

}  // namespace

void PretrainRecipe::declare(Settings& settings) {
  settings.add("images", images, "PATH", "the same as IMAGES");
  settings.add("method", method, "simclr|moco", "what the encoder learns from");
  settings.add("encoder", encoder, "NAME", "as for train (default: that of --weights, or resnet34)");
  settings.add("weights", weights, "SOURCE", "to start from: none, imagenet, coco, a file, a run, a URL or hf:REPO");
  settings.add("epochs", epochs, "N", "passes over the images (default: 100)");
  settings.add("batch", batch, "N", "images in a step, each in two views (default: 64)");
  settings.add("crop", crop, "HxW", "the size of a view (default: 224x224, or less for smaller images)");
  settings.add("optimizer", optimizer, "NAME", "lars (SimCLR's), sgd (MoCo's) or adamw");
  settings.add("lr", lr, "X", "the highest learning rate, from which it falls along a cosine");
  settings.add("weight-decay", weight_decay, "X", "on every parameter; under LARS, not on biases and norms");
  settings.add("warmup-epochs", warmup_epochs, "X", "for the rate to climb from 0");
  settings.add("temperature", temperature, "X", "by which the similarities are divided");
  settings.add("queue", queue, "N", "MoCo: how many earlier keys serve as negatives");
  settings.add("key-momentum", key_momentum, "X", "MoCo: the share of itself that the key encoder keeps in a step");
  settings.add("least-area", least_area, "X", "the smallest share of its image that a view shows");
  settings.add("flip", variety.flip, "none|horizontal|vertical|both", "mirror half of the views");
  settings.add("jitter", jitter, "X", "multiply brightness, contrast and saturation by 1, give or take up to this");
  settings.add("grey", variety.grey, "X", "the share of the views that lose their colours");
  settings.add("blur", variety.blur, "X", "the share of the views that are blurred");
  settings.add("seed", seed, "N", "of the weights, the order and the views");
  settings.add("mean", mean, "LIST", "taken from each channel, in the range of the files");
  settings.add("deviation", deviation, "LIST", "by which each channel is then divided");
  settings.add("alpha", reading.alpha, "", "keep the images' alpha as a channel");
  settings.add("ignore-exif", reading.ignore_exif, "", "take images as they are stored, not upright");
  settings.add("skip-unreadable", reading.skip_unreadable, "", "leave out damaged files");
  compute.declare(settings);
}

void PretrainRecipe::check() const {
  require<UsageError>(!images.empty(), "IMAGES is missing: name a folder, or a glob in quotes");
  require<UsageError>(encoder != kNoEncoder, "pretraining needs an encoder, such as resnet34");
  if (encoder) find_encoder(*encoder);
  require_positive("epochs", epochs);
  require_positive("lr", lr);
  require_within("batch", batch, kFewestPairs, 1 << 16);
  require_within("queue", queue, 1, 1 << 20);
  require_within("temperature", temperature, kLeastTemperature, 100);
  require_within("least-area", least_area, 0.001, 1);
  require_within("weight-decay", weight_decay, 0, 1000);
  require_within("warmup-epochs", warmup_epochs, 0, 1e6);
  require_within("key-momentum", key_momentum, 0, 1);
  require_within("jitter", jitter, 0, 1);
  require_within("grey", variety.grey, 0, 1);
  require_within("blur", variety.blur, 0, 1);
  for (const double value : deviation) require_positive("deviation", value);
  require<UsageError>(mean.size() == deviation.size(), "--mean and --deviation need one value each for every channel");
  require<UsageError>(!crop || std::min(crop->height, crop->width) >= kSmallestView, "--crop: expected {0}x{0} or more",
                      kSmallestView);
  require<UsageError>(method == Pretraining::moco || (!queue && !key_momentum),
                      "--queue and --key-momentum belong to --method moco");
}

void PretrainRecipe::resolve(const UnlabeledImages& found) {
  require(found.size() >= kFewestPairs, "{} has {}, and learning to tell images apart takes at least {}", images,
          count_of(found.size(), "image"), kFewestPairs);
  images = fs::weakly_canonical(fs::absolute(images));
  resolve_encoder(*this, found.format());
  const Size typical = found.typical_size();
  const int side = std::clamp(std::min(typical.height, typical.width), kSmallestView, kUsualView);
  default_to(crop, {side, side});
  default_to(epochs, 100);
  default_to(batch, std::max(std::min(64, found.size()) / ranks::count(), 1) * ranks::count());
  require_even_shares(*batch);
  require(*batch <= found.size(), "--batch {} would set an image against itself, as there are only {}", *batch,
          found.size());
  if (method == Pretraining::simclr) {
    resolve_simclr(*this);
  } else {
    resolve_moco(*this, found.size());
  }
  default_to(lr, usual_rate(*optimizer, *batch));
  require<UsageError>(*warmup_epochs < *epochs, "--warmup-epochs must be fewer than the {} epochs", *epochs);
}

ModelSpec PretrainRecipe::model_spec(DType image_dtype) const {
  return {.architecture = std::string(kEncoderAlone),
          .encoder = *encoder,
          .normalization = {mean, deviation},
          .image_dtype = image_dtype};
}

ViewPairOptions PretrainRecipe::pair_options() const {
  ViewPairOptions options{*batch, *crop, variety, mean, deviation, seed, method == Pretraining::moco};
  options.variety.least_area = *least_area;
  options.variety.jitter = *jitter;
  return options;
}

OptimizerOptions PretrainRecipe::optimizer_options(int steps_per_epoch) const {
  const bool steps_by_epoch = method == Pretraining::moco && *warmup_epochs == 0;
  return {.kind = *optimizer,
          .schedule = {.kind = ScheduleKind::cosine,
                       .peak_rate = *lr,
                       .steps = int64_t{*epochs} * steps_per_epoch,
                       .warmup_steps = static_cast<int64_t>(*warmup_epochs * steps_per_epoch),
                       .steps_per_rate = steps_by_epoch ? steps_per_epoch : 1},
          .weight_decay = *weight_decay};
}

}  // namespace kerf
