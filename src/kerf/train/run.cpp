#include "kerf/train/resume.h"

#include <algorithm>
#include <array>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"

namespace kerf {
namespace {

constexpr std::array<std::string_view, 8> kFreeSettings{"epochs", "data",      "images",  "masks",
                                                        "device", "precision", "kernels", "csv-bare-ids"};

void require_same_settings(Recipe stored, Recipe asked, const fs::path& run) {
  Settings before;
  Settings after;
  stored.declare(before);
  asked.declare(after);
  for (size_t i = 0; i < before.all().size(); ++i) {
    const Setting& setting = before.all()[i];
    if (std::ranges::count(kFreeSettings, setting.name) > 0) continue;
    const Setting::Words was = setting.get();
    const Setting::Words is = after.all()[i].get();
    require(was == is,
            "{} was started with --{} '{}', and cannot go on with '{}'. To start from its model, use --weights", run,
            setting.name, fmt::join(was, ","), fmt::join(is, ","));
  }
}

}  // namespace

std::string as_toml(Recipe recipe) {
  Settings settings;
  recipe.declare(settings);
  return settings.to_toml();
}

uint64_t digest_of(const Dataset& data) {
  Random digest(data.split().train.size());
  for (const std::vector<int>& indices : {data.split().train, data.split().val}) {
    for (const int index : indices) {
      const Sample& sample = data.samples()[index];
      digest = digest.fork(sample.digest);
      for (const int64_t pixels : sample.pixels) digest = digest.fork(pixels);
    }
  }
  return digest.bits();
}

RunState resume(const RunFolder& folder, const Plan& plan, const Dataset& data, const Model& model,
                const Trainer& trainer) {
  Recipe stored;
  Settings settings;
  stored.declare(settings);
  settings.load_toml(folder.config());
  require_same_settings(stored, plan.recipe, folder.path());

  RunState state = load_checkpoint(folder, model, trainer);
  require(state.data_digest == digest_of(data),
          "the images or labels have changed since {} was started. To start from its model, use --weights",
          folder.path());
  require(state.step <= plan.steps(), "{} is past epoch {} already", folder.path(), *plan.recipe.epochs);
  note("resuming after step {} of {}", state.step, plan.steps());

  if (stored.epochs && stored.epochs != plan.recipe.epochs && state.step < plan.steps()) {
    Schedule old = plan.optimizer.schedule;
    old.steps = int64_t{*stored.epochs} * plan.steps_per_epoch;
    note("with {} epochs instead of {}, the learning rate goes from {:.3g} to {:.3g}", *plan.recipe.epochs,
         *stored.epochs, old.rate(std::min(state.step, old.steps - 1)), plan.optimizer.schedule.rate(state.step));
  }
  return state;
}

}  // namespace kerf
