#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/data/unlabeled_images.h"
#include "kerf/data/view_pairs.h"
#include "kerf/models/compute.h"
#include "kerf/models/model_spec.h"
#include "kerf/train/optimizer.h"

namespace kerf {

enum class Pretraining { simclr, moco };
inline std::vector<std::string> choices(Pretraining /*any*/) { return {"simclr", "moco"}; }

/// All that decides the outcome of pretraining, as config.toml holds it. docs/pretraining.md gives the defaults.
struct PretrainRecipe {
  fs::path images;
  DataOptions reading;
  Pretraining method = Pretraining::simclr;

  std::optional<std::string> encoder;
  std::string weights = "none";
  std::vector<double> mean;
  std::vector<double> deviation;

  std::optional<Size> crop;
  std::optional<double> least_area;
  std::optional<double> jitter;
  ViewVariety variety;  ///< but for the two above, which depend on the method

  std::optional<int> epochs;
  std::optional<int> batch;
  std::optional<OptimizerKind> optimizer;
  std::optional<double> lr;
  std::optional<double> weight_decay;
  std::optional<double> warmup_epochs;
  std::optional<double> temperature;
  std::optional<int> queue;
  std::optional<double> key_momentum;

  uint64_t seed = 0;
  ComputeOptions compute;

  void declare(Settings& settings);
  /// A UsageError if a value is out of range. It needs no images, so a mistake shows at once.
  void check() const;
  /// Works out all that was left unset.
  void resolve(const UnlabeledImages& found);

  // Once resolved:
  ModelSpec model_spec(DType image_dtype) const;
  ViewPairOptions pair_options() const;
  OptimizerOptions optimizer_options(int steps_per_epoch) const;
};

}  // namespace kerf
