// Starting a run, or taking it up again. Every command that trains begins here, and goes on to run_epochs.
#pragma once

#include <functional>

#include "kerf/train/checkpoint.h"

namespace kerf {

struct RunStart {
  /// Changes when an image or a label does, so that a run never goes on with other data.
  uint64_t data_digest = 0;
  /// Gives the model its starting weights, unless a checkpoint does.
  std::function<void()> set_weights;
};

/// A recipe's settings twice over: as they are asked for now, and at their defaults, to load a stored run into.
struct RunSettings {
  Settings asked;
  Settings stored;
};

RunState begin_run(const RunOptions& options, const RunFolder& folder, const RunSettings& settings,
                   const Trainer& trainer, const RunStart& start);

/// Writes `recipe` to config.toml, and says where the run stands. A run resumes only with the settings and data that it
/// began with, but for the number of epochs, where the data lies, and the device.
template <class AnyRecipe>
RunState begin_run(const RunOptions& options, const RunFolder& folder, AnyRecipe recipe, const Trainer& trainer,
                   const RunStart& start) {
  AnyRecipe stored;
  RunSettings settings;
  recipe.declare(settings.asked);
  stored.declare(settings.stored);
  return begin_run(options, folder, std::as_const(settings), trainer, start);
}

}  // namespace kerf
