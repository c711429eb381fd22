#include "kerf/train/options.h"

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/text.h"
#include "kerf/models/registry.h"

namespace kerf {
namespace {

template <class T>
void require_positive(std::string_view name, const std::optional<T>& value) {
  require<UsageError>(!value || *value > 0, "--{}: expected a number above 0, got {}", name, value.value_or(0));
}

std::string one_of(const std::vector<std::string>& names, std::string_view by_default) {
  return fmt::format("{} (default: {})", fmt::join(names, ", "), by_default);
}

}  // namespace

void Recipe::declare(Settings& settings) {
  settings.add("data", data, "PATH", "the same as DATA");
  settings.add("model", model, "NAME", one_of(architecture_names(), "unet"));
  settings.add("encoder", encoder, "NAME", one_of(encoder_names(), "the model's usual one"));
  settings.add("weights", weights, "SOURCE",
               "to start from: imagenet (the default), coco, none, a file, a run, a URL or hf:REPO");
  settings.add("epochs", epochs, "N", "passes over the training images");
  settings.add("batch", batch, "N", "images in a step");
  settings.add("size", size, "HxW", "stretch whole images to this, in training and afterwards");
  settings.add("crop", crop, "HxW", "the windows to train on");
  settings.add("lr", lr, "X", "the highest learning rate");
  settings.add("encoder-lr", encoder_lr, "X", "the encoder's own");
  settings.add("optimizer", optimizer, "adamw|sgd", "SGD has a momentum of 0.9");
  settings.add("weight-decay", weight_decay, "X", "on every parameter");
  settings.add("schedule", schedule, "NAME", "one-cycle, poly, cosine or constant");
  settings.add("warmup-epochs", warmup_epochs, "X", "for the rate to climb from 0, under the last three");
  settings.add("freeze-encoder", freeze_encoder, "", "keep the encoder's weights as they are");
  settings.add("freeze-batch-norm", freeze_batch_norm, "", "keep BatchNorm's statistics as they are");
  settings.add("loss", loss, "NAME", "ce, dice, ce+dice, focal or focal+dice");
  settings.add("class-weights", class_weights, "auto|LIST", "each class's weight in the cross-entropy");
  settings.add("auxiliary-weight", auxiliary_weight, "X", "of the loss of a model's second head");
  settings.add("select", select, "SCORE", "the validation score that picks the best epoch");
  settings.add("seed", seed, "N", "of the split, the weights, the order and the augmentation");
  settings.add("mean", mean, "LIST", "taken from each channel, in the range of the files");
  settings.add("deviation", deviation, "LIST", "by which each channel is then divided");
  augmentation.declare(settings);
  reading.declare(settings);
  compute.declare(settings);
}

void Recipe::check() const {
  if (model) find_architecture(*model);
  if (encoder) find_encoder(*encoder);
  require_positive("epochs", epochs);
  require_positive("batch", batch);
  require_positive("lr", lr);
  require_positive("encoder-lr", encoder_lr);
  for (const double value : deviation) require_positive("deviation", std::optional(value));
  for (const auto& [name, value] : {std::pair{"weight-decay", weight_decay},
                                    {"warmup-epochs", warmup_epochs},
                                    {"auxiliary-weight", auxiliary_weight}}) {
    require<UsageError>(value >= 0, "--{}: expected 0 or more, got {}", name, value);
  }
  require<UsageError>(warmup_epochs == 0 || schedule != ScheduleKind::one_cycle,
                      "one-cycle has its own warm-up; --warmup-epochs needs --schedule poly, cosine or constant");
  require<UsageError>(!freeze_encoder || !encoder_lr, "--freeze-encoder and --encoder-lr contradict each other");
  require<UsageError>(mean.size() == deviation.size(), "--mean and --deviation need one value each for every channel");
  for (const std::string& weight : class_weights) {
    const double value = parse_number<double>(weight).value_or(-1);
    require<UsageError>((value >= 0 && value <= 1e6) || (weight == "auto" && class_weights.size() == 1),
                        "--class-weights: expected auto, or a number from 0 for each class, got '{}'", weight);
  }
  augmentation.check();
}

void TrainOptions::declare(Settings& settings) {
  run.declare(settings);
  recipe.declare(settings);
}

}  // namespace kerf
