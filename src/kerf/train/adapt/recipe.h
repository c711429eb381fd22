#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/data/batches.h"
#include "kerf/data/unlabeled_images.h"
#include "kerf/eval/stored_run.h"
#include "kerf/models/compute.h"
#include "kerf/train/adapt/pseudo_labels.h"
#include "kerf/train/batch_statistics.h"

namespace kerf {

enum class Adaptation { adabn, pseudo };
inline std::vector<std::string> choices(Adaptation /*any*/) { return {"adabn", "pseudo"}; }

/// All that decides the outcome of adapting, as config.toml holds it. docs/adapting.md gives the defaults.
struct AdaptRecipe {
  fs::path source;
  fs::path images;
  bool skip_unreadable = false;
  Adaptation method = Adaptation::adabn;

  Averaging averaging = Averaging::pooled;
  std::optional<int> batch;

  // For pseudo-labels alone.
  bool keep_statistics = false;
  Sureness sureness;
  std::optional<int> epochs;
  std::optional<double> lr;
  std::optional<Size> crop;

  std::optional<uint64_t> seed;
  ComputeOptions compute;

  void declare(Settings& settings);
  /// A UsageError if a value is out of range, or belongs to the other method. It needs no files.
  void check() const;
  /// Works out all that was left unset. The batches that it gives are cut and changed as the source's were.
  BatchOptions resolve(const StoredRun& run, const ModelSpec& model, const UnlabeledImages& found);
};

}  // namespace kerf
