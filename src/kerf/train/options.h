#pragma once

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "kerf/data/augmentation.h"
#include "kerf/data/options.h"
#include "kerf/eval/scores.h"
#include "kerf/models/compute.h"
#include "kerf/train/optimizer.h"
#include "kerf/train/run_folder.h"
#include "kerf/train/semi/options.h"

namespace kerf {

enum class LossKind { ce, dice, ce_dice, focal, focal_dice, own };
inline std::vector<std::string> choices(LossKind /*any*/) {
  return {"ce", "dice", "ce+dice", "focal", "focal+dice", "own"};
}

class Var;
/// From logits [N, H, W, classes padded to 8] and labels as in tensor/labels.h, to an f32 scalar.
using OwnLoss = std::function<Var(const Var& logits, const Tensor& labels, int classes)>;

/// As a setting, a number with a unit, such as 90s, 5m or 1.5h. Without one it is seconds.
struct Duration {
  double seconds = 0;
};
void from_text(const std::string& text, Duration& value);
std::string to_text(Duration value);

/// All that decides the outcome of a run, as config.toml holds it. What is left unset is worked out from the data.
struct Recipe {
  fs::path data;
  DataOptions reading;

  std::optional<std::string> model;
  std::optional<std::string> encoder;
  std::string weights;
  std::vector<double> mean;
  std::vector<double> deviation;

  std::optional<Size> size;
  std::optional<int> shrink;
  std::optional<Size> crop;
  std::optional<double> rare_crops;
  Augmentation augmentation;

  std::optional<int> epochs;
  std::optional<int> steps_per_epoch;
  std::optional<Duration> time;  ///< never stored: the length that it led to is
  std::optional<int> batch;
  int accumulate = 1;
  OptimizerKind optimizer = OptimizerKind::adamw;
  std::optional<double> lr;
  std::optional<double> encoder_lr;
  double weight_decay = 1e-4;
  ScheduleKind schedule = ScheduleKind::one_cycle;
  double warmup_epochs = 0;
  bool freeze_encoder = false;
  bool freeze_batch_norm = false;
  bool local_batch_norm = false;
  std::optional<int> norm_batches;

  LossKind loss = LossKind::ce_dice;
  OwnLoss own_loss;                        ///< for LossKind::own, which only a program that uses the library can give
  std::vector<std::string> class_weights;  ///< "auto", or a number for each class
  double auxiliary_weight = 0.5;
  SemiOptions semi;

  Metric select = Metric::miou;
  std::optional<int> val_images;
  uint64_t seed = 0;
  ComputeOptions compute;

  /// It is that of a run which goes on. What the run's config.toml lacks was off, and must not be worked out now.
  bool has_begun = false;

  void declare(Settings& settings);
  /// A UsageError if a value is out of range. It needs no data, so a mistake shows at once.
  void check() const;
  /// Takes what is unset from a run's config.toml, so that nothing is planned or timed a second time.
  void go_on_from(const fs::path& config);
};

struct TrainOptions {
  Recipe recipe;
  RunOptions run;

  void declare(Settings& settings);
};

}  // namespace kerf
