#include "kerf/train/run.h"

#include <algorithm>

#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/agreement.h"

namespace kerf {
namespace {

constexpr std::string_view kFreeSettings[]{"source", "epochs", "accumulate", "data",    "images",
                                           "masks",  "device", "precision",  "kernels", "unlabeled"};

void require_same_settings(const RunSettings& settings, const fs::path& run) {
  for (size_t i = 0; i < settings.stored.all().size(); ++i) {
    const Setting& setting = settings.stored.all()[i];
    if (std::ranges::count(kFreeSettings, setting.name) > 0) continue;
    const Setting::Words was = setting.get();
    const Setting::Words is = settings.asked.all()[i].get();
    require(was == is,
            "{} was started with --{} '{}', and cannot go on with '{}'. To start from its model, use --weights", run,
            setting.name, fmt::join(was, ","), fmt::join(is, ","));
  }
}

std::optional<int> epochs_in(const Settings& settings) {
  const auto epochs = std::ranges::find(settings.all(), "epochs", &Setting::name);
  if (epochs == settings.all().end() || epochs->get().empty()) return std::nullopt;
  return parse_number<int>(epochs->get().front());
}

void announce_new_rate(const RunSettings& settings, const Schedule& schedule, int64_t step) {
  const std::optional<int> before = epochs_in(settings.stored);
  const std::optional<int> now = epochs_in(settings.asked);
  if (!before || !now || before == now || step == schedule.steps) return;
  Schedule old = schedule;
  old.steps = schedule.steps / *now * *before;
  note("with {} epochs instead of {}, the learning rate goes from {:.3g} to {:.3g}", *now, *before,
       old.rate(std::min(step, old.steps - 1)), schedule.rate(step));
}

RunState resume(const RunFolder& folder, const RunSettings& settings, const Trainer& trainer, uint64_t data_digest) {
  settings.stored.load_toml(folder.config());
  require_same_settings(settings, folder.path());

  RunState state = load_checkpoint(folder, trainer);
  require(state.data_digest == data_digest,
          "the images or labels have changed since {} was started. To start from its model, use --weights",
          folder.path());
  const Schedule& schedule = trainer.optimizer().schedule();
  require(state.step <= schedule.steps, "{} is past epoch {} already", folder.path(),
          epochs_in(settings.asked).value_or(1));
  note("resuming after step {} of {}", state.step, schedule.steps);
  announce_new_rate(settings, schedule, state.step);
  return state;
}

}  // namespace

RunState begin_run(const RunOptions& options, const RunFolder& folder, const RunSettings& settings,
                   const Trainer& trainer, const RunStart& start) {
  RunState state{.data_digest = start.data_digest};
  const bool resumes = options.resume && fs::exists(folder.last());
  if (resumes) state = resume(folder, settings, trainer, start.data_digest);
  require_ranks_to_agree(settings.asked, state, trainer.result().compute());
  if (!resumes) {
    if (options.resume) warn("{} has no checkpoint, so training starts from the beginning", folder.path());
    start.set_weights();
    trainer.start();
  }
  // Only now, when all that could refuse has agreed, does an earlier run go.
  ranks::wait_for_all();
  if (!ranks::is_first()) return state;
  if (options.overwrite) folder.clear();
  write_file(folder.config(), settings.asked.to_toml(), /*durable=*/true);
  return state;
}

}  // namespace kerf
