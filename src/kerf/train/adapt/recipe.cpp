#include "kerf/train/adapt/recipe.h"

#include <algorithm>

#include "kerf/base/require_range.h"
#include "kerf/data/image_format.h"

namespace kerf {
namespace {

constexpr double kUsualKeptShare = 0.8;
constexpr int kUsualTuningEpochs = 5;

/// As far as its run tells. A model file alone gets the defaults of training.
BatchOptions batches_of_source(const StoredRun& run, const ModelSpec& model, const UnlabeledImages& images) {
  const double range = value_range({.dtype = model.image_dtype, .deviation = model.normalization.deviation});
  BatchOptions batches{.framing = {.size = model.size,
                                   .crop = model.window.value_or(Size{512, 512}),
                                   .value_range = range,
                                   .shrink = model.shrink}};
  Size& crop = batches.framing.crop;
  if (run.is_run) {
    int passes = 1;
    Settings settings;
    settings.add("accumulate", passes, "", "");
    settings.add("batch", batches.batch, "", "");
    settings.add("crop", crop, "", "");
    batches.framing.augmentation.declare(settings);
    settings.load_toml(run.training_config(), Settings::UnknownKeys::skip);
    batches.batch = std::max(batches.batch / std::max(passes, 1), 1);  // what went through the network at once
  }
  // Windows that are mostly padding would spoil the statistics.
  const Size whole = model.input_size(images.typical_size());
  crop = {std::min(crop.height, whole.height), std::min(crop.width, whole.width)};
  return batches;
}

/// Half the rate of the source's training, or of its encoder's if that was lower.
double tuning_rate(const StoredRun& run) {
  constexpr double kCautiousRate = 1e-4;
  if (!run.is_run) return kCautiousRate;
  std::string optimizer;
  std::optional<double> rate;
  std::optional<double> encoder_rate;
  Settings settings;
  settings.add("optimizer", optimizer, "", "");
  settings.add("lr", rate, "", "");
  settings.add("encoder-lr", encoder_rate, "", "");
  settings.load_toml(run.training_config(), Settings::UnknownKeys::skip);
  // Another optimiser's rate says nothing about AdamW's.
  return optimizer == "adamw" && rate ? std::min(*rate, encoder_rate.value_or(*rate)) / 2 : kCautiousRate;
}

}  // namespace

void AdaptRecipe::declare(Settings& settings) {
  settings.add("source", source, "RUN", "the same as RUN");
  settings.add("images", images, "PATH", "the same as IMAGES");
  settings.add("method", method, "adabn|pseudo", "new BatchNorm statistics; or those, and then a fine-tune");
  settings.add("averaging", averaging, "pooled|momentum", "how the batches' statistics are combined");
  settings.add("batch", batch, "N", "images in a step (default: as in training)");
  settings.add("keep-statistics", keep_statistics, "", "pseudo: leave BatchNorm's statistics as they are");
  settings.add("keep", sureness.share, "SHARE",
               fmt::format("pseudo: keep this surest share of each class's pixels (default: {})", kUsualKeptShare));
  settings.add("threshold", sureness.entropy_below, "X", "pseudo: or keep the pixels whose entropy is below this");
  settings.add("epochs", epochs, "N", fmt::format("pseudo: passes over the images (default: {})", kUsualTuningEpochs));
  settings.add("lr", lr, "X", "pseudo: the highest learning rate (default: half that of training)");
  settings.add("crop", crop, "HxW", "pseudo: the windows to train on (default: as in training)");
  settings.add("seed", seed, "N", "of the order and the augmentation (default: as in training)");
  settings.add("skip-unreadable", skip_unreadable, "", "leave out damaged files");
  compute.declare(settings);
}

void AdaptRecipe::check() const {
  require<UsageError>(!source.empty() && !images.empty(),
                      "expected a trained RUN, and then IMAGES: a folder, or a glob in quotes");
  require_positive("batch", batch);
  require_positive("epochs", epochs);
  require_positive("lr", lr);
  require_positive("threshold", sureness.entropy_below);
  require_within("keep", sureness.share, 0.001, 1);
  require<UsageError>(!sureness.share || !sureness.entropy_below, "--keep and --threshold contradict each other");
  for (const auto& [name, is_given] : {std::pair{"keep-statistics", keep_statistics},
                                       {"keep", sureness.share.has_value()},
                                       {"threshold", sureness.entropy_below.has_value()},
                                       {"epochs", epochs.has_value()},
                                       {"lr", lr.has_value()},
                                       {"crop", crop.has_value()}}) {
    require<UsageError>(method == Adaptation::pseudo || !is_given, "--{} belongs to --method pseudo", name);
  }
}

BatchOptions AdaptRecipe::resolve(const StoredRun& run, const ModelSpec& model, const UnlabeledImages& found) {
  source = fs::weakly_canonical(fs::absolute(source));
  images = fs::weakly_canonical(fs::absolute(images));
  BatchOptions batches = batches_of_source(run, model, found);
  batch = batches.batch = batch.value_or(batches.batch);
  seed = batches.seed = seed.value_or(run.seed);
  if (method == Adaptation::adabn) return batches;

  crop = batches.framing.crop = crop.value_or(batches.framing.crop);
  if (!sureness.entropy_below) sureness.share = sureness.share.value_or(kUsualKeptShare);
  epochs = epochs.value_or(kUsualTuningEpochs);
  lr = lr.value_or(tuning_rate(run));
  return batches;
}

}  // namespace kerf
