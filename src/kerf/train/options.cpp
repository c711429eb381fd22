#include "kerf/train/options.h"

#include <map>

#include <fmt/ranges.h>

#include "kerf/base/require_range.h"
#include "kerf/base/text.h"
#include "kerf/data/batches.h"
#include "kerf/models/registry.h"
#include "kerf/tensor/ranks.h"

namespace kerf {
namespace {

std::string one_of(const std::vector<std::string>& names, std::string_view by_default) {
  return fmt::format("{} (default: {})", fmt::join(names, ", "), by_default);
}

}  // namespace

void from_text(const std::string& text, Duration& value) {
  const std::map<std::string, double> seconds_in{{"", 1}, {"s", 1}, {"m", 60}, {"min", 60}, {"h", 3600}};
  const size_t digits = std::min(text.find_first_not_of("0123456789."), text.size());
  const double count = parse_number<double>(text.substr(0, digits)).value_or(0);
  const auto unit = seconds_in.find(lowercase(trim(text.substr(digits))));
  require<UsageError>(count > 0 && unit != seconds_in.end(), "expected a time such as 90s, 5m or 1.5h, got '{}'", text);
  value.seconds = count * unit->second;
}

std::string to_text(Duration value) { return fmt::format("{}s", value.seconds); }

void Recipe::declare(Settings& settings) {
  settings.add("data", data, "PATH", "the same as DATA");
  settings.add("model", model, "NAME", one_of(architecture_names(), "unet"));
  settings.add("encoder", encoder, "NAME", one_of(encoder_names(), "the model's usual one"));
  settings.add("weights", weights, "SOURCE",
               "to start from: imagenet (the default), coco, none, a file, a run, a URL or hf:REPO");
  settings.add("epochs", epochs, "N", "each is a pass over the training images, and ends with a validation");
  settings.add("steps-per-epoch", steps_per_epoch, "N", "in place of a pass");
  settings.add("time", time, "5m", "train for as long as fits in this time, and store that length");
  settings.add("batch", batch, "N", "images in a step, on all ranks together");
  settings.add("accumulate", accumulate, "N", "go through each batch in this many passes, to save memory");
  settings.add("size", size, "HxW", "stretch whole images to this, in training and afterwards");
  settings.add("shrink", shrink, "N", "divide each side of the images by this, in training and afterwards");
  settings.add("crop", crop, "HxW", "the windows to train on");
  settings.add("rare-crops", rare_crops, "X", "the share of the windows that is centred on a rare class");
  settings.add("lr", lr, "X", "the highest learning rate");
  settings.add("encoder-lr", encoder_lr, "X", "the encoder's own");
  settings.add("optimizer", optimizer, "adamw|sgd|lars", "the last two have a momentum of 0.9");
  settings.add("weight-decay", weight_decay, "X", "on every parameter");
  settings.add("schedule", schedule, "NAME", "one-cycle, poly, cosine or constant");
  settings.add("warmup-epochs", warmup_epochs, "X", "for the rate to climb from 0, under the last three");
  settings.add("freeze-encoder", freeze_encoder, "", "keep the encoder's weights as they are");
  settings.add("freeze-batch-norm", freeze_batch_norm, "", "keep BatchNorm's statistics as they are");
  settings.add("local-batch-norm", local_batch_norm, "", "take them from each rank's own images, not from all");
  settings.add("norm-batches", norm_batches, "N", "recompute those statistics on N batches before each validation");
  settings.add("loss", loss, "NAME", "ce, dice, ce+dice, focal or focal+dice");
  settings.add("class-weights", class_weights, "auto|LIST", "each class's weight in the cross-entropy");
  settings.add("auxiliary-weight", auxiliary_weight, "X", "of the loss of a model's second head");
  settings.add("select", select, "SCORE", "the validation score that picks the best epoch");
  settings.add("val-images", val_images, "N", "validate on at most this many images");
  settings.add("seed", seed, "N", "of the split, the weights, the order and the augmentation");
  settings.add("mean", mean, "LIST", "taken from each channel, in the range of the files");
  settings.add("deviation", deviation, "LIST", "by which each channel is then divided");
  augmentation.declare(settings);
  semi.declare(settings);
  reading.declare(settings);
  compute.declare(settings);
}

void Recipe::check() const {
  if (model) find_architecture(*model);
  if (encoder) find_encoder(*encoder);
  require_positive("epochs", epochs);
  require_positive("steps-per-epoch", steps_per_epoch);
  require_positive("batch", batch);
  require_positive("accumulate", accumulate);
  require_positive("shrink", shrink);
  require_positive("val-images", val_images);
  require_positive("lr", lr);
  require_positive("encoder-lr", encoder_lr);
  for (const double value : deviation) require_positive("deviation", value);
  for (const auto& [name, value] : {std::pair{"weight-decay", weight_decay},
                                    {"warmup-epochs", warmup_epochs},
                                    {"norm-batches", norm_batches.value_or(0)},
                                    {"auxiliary-weight", auxiliary_weight}}) {
    require<UsageError>(value >= 0, "--{}: expected 0 or more, got {}", name, value);
  }
  require<UsageError>(warmup_epochs == 0 || schedule != ScheduleKind::one_cycle,
                      "one-cycle has its own warm-up; --warmup-epochs needs --schedule poly, cosine or constant");
  require<UsageError>(!freeze_encoder || !encoder_lr, "--freeze-encoder and --encoder-lr contradict each other");
  require<UsageError>(!freeze_batch_norm || norm_batches.value_or(0) == 0,
                      "--freeze-batch-norm and --norm-batches contradict each other");
  require<UsageError>(!size || shrink.value_or(1) == 1, "--size and --shrink contradict each other");
  require<UsageError>(!rare_crops || (*rare_crops >= 0 && *rare_crops <= 1), "--rare-crops: expected 0 to 1, got {}",
                      rare_crops.value_or(0));
  require<UsageError>(mean.size() == deviation.size(), "--mean and --deviation need one value each for every channel");
  for (const std::string& weight : class_weights) {
    const double value = parse_number<double>(weight).value_or(-1);
    require<UsageError>((value >= 0 && value <= 1e6) || (weight == "auto" && class_weights.size() == 1),
                        "--class-weights: expected auto, or a number from 0 for each class, got '{}'", weight);
  }
  require<UsageError>((loss == LossKind::own) == static_cast<bool>(own_loss),
                      "the loss 'own' is for programs that use the library, and goes together with Recipe::own_loss");
  require<UsageError>(!own_loss || (class_weights.empty() && accumulate == 1 && !semi.method),
                      "a loss of one's own takes no --class-weights, --accumulate or --method");
  augmentation.check();
  semi.check();
  if (semi.method && (ranks::count() > 1 || accumulate > 1)) {
    fail<UsageError>("--method {} needs its whole batch in one process: use no --gpus, launcher or --accumulate",
                     to_text(*semi.method));
  }
  if (batch) require_even_shares(*batch, accumulate);
}

void Recipe::go_on_from(const fs::path& config) {
  Recipe stored;
  Settings before;
  Settings now;
  stored.declare(before);
  declare(now);
  before.load_toml(config);
  for (size_t i = 0; i < now.all().size(); ++i) {
    const Setting::Words was = before.all()[i].get();
    if (!was.empty() && now.all()[i].get().empty()) now.all()[i].set(was);
  }
  has_begun = true;
}

void TrainOptions::declare(Settings& settings) {
  run.declare(settings);
  recipe.declare(settings);
}

}  // namespace kerf
