#include "kerf/train/loop.h"

#include <cmath>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/tensor/ranks.h"
#include "kerf/train/history.h"
#include "kerf/train/interrupt.h"

namespace kerf {
namespace {

// A GPU can finish an epoch sooner than a disk can take a checkpoint. Saving then waits, to stay near 5% of the time.
constexpr double kTrainingPerSaving = 20;
constexpr int kGpuStepsBetweenLooks = 32;

class Loop {
 public:
  Loop(const RunFolder& folder, Trainer& trainer, const LoopOptions& options, RunState state)
      : folder_(folder),
        model_(trainer.result()),
        trainer_(trainer),
        options_(options),
        state_(std::move(state)),
        total_steps_(trainer.optimizer().schedule().steps) {
    if (ranks::is_first()) history_.emplace(folder, options.select, epochs_done());
  }

  TrainSummary run() {
    while (state_.step < total_steps_) {
      run_epoch();
      const bool is_due = since_saving_.seconds() >= kTrainingPerSaving * saving_seconds_;
      if (is_due && state_.step < total_steps_) save();
    }
    save();
    return {.run = folder_.path(),
            .metric = options_.select,
            .best_epoch = state_.best.epoch,
            .best_score = state_.best.score,
            .steps = state_.step,
            .images_per_s = history_ ? history_->images_per_s() : 0,
            .compute = model_.compute(),
            .last_loss = last_loss_};
  }

 private:
  int epochs_done() const { return static_cast<int>(state_.step / options_.steps_per_epoch); }

  void run_epoch() {
    const Stopwatch stopwatch;
    EpochResult result{.epoch = epochs_done() + 1};
    const std::string title = fmt::format("epoch {}/{}", result.epoch, total_steps_ / options_.steps_per_epoch);
    const int64_t steps = int64_t{result.epoch} * options_.steps_per_epoch - state_.step;
    run_steps(steps, title);
    result.images_per_s = static_cast<double>(steps * options_.batch) / stopwatch.seconds();
    result.train_loss = trainer_.take_loss_sum() / options_.steps_per_epoch;
    last_loss_ = result.train_loss;
    result.rate = trainer_.optimizer().schedule().rate(state_.step - 1);
    result.validation = options_.validate();
    if (!std::isfinite(result.train_loss + result.validation.loss.value_or(0))) fail_diverged();
    result.seconds = stopwatch.seconds();

    const bool is_best = keep_if_best(result);
    if (history_) history_->add(result);
    announce(title, result, is_best);
  }

  void run_steps(int64_t count, const std::string& title) {
    Progress progress(title, count * options_.batch);
    const int steps_between_looks = model_.compute().device == Device::cuda ? kGpuStepsBetweenLooks : 1;
    while (count > 0) {
      if (ranks::any(InterruptGuard::was_interrupted())) stop();
      const int64_t steps = std::min<int64_t>(count, steps_between_looks);
      for (int64_t i = 0; i < steps; ++i) trainer_.step(state_.step++);
      if (trainer_.optimizer().has_diverged()) fail_diverged();
      count -= steps;
      progress.advance(steps * options_.batch);
    }
  }

  bool keep_if_best(const EpochResult& result) {
    const Score score = result.validation[options_.select];
    if (state_.best.score && !is_better(options_.select, score, state_.best.score)) return false;
    const nn::Arenas& arenas = model_.parameters().arenas();
    state_.best = {result.epoch, score, {arenas.weights.clone(), arenas.buffers.clone()}};
    return true;
  }

  void announce(const std::string& title, const EpochResult& result, bool is_best) const {
    std::string line = fmt::format("{}: loss {:.4f}", title, result.train_loss);
    if (const Score loss = result.validation.loss) line += fmt::format(", val loss {:.4f}", *loss);
    const Metric shown = options_.select == Metric::val_loss ? Metric::miou : options_.select;
    if (const Score score = result.validation[shown]) {
      line += fmt::format(", val {} {:.4f}{}", to_text(shown), *score, is_best ? " (best)" : "");
    }
    const int64_t epochs_left = (total_steps_ - state_.step) / options_.steps_per_epoch;
    const std::string left = format_duration(static_cast<double>(epochs_left) * result.seconds);
    note("{}, {:.1f} images/s{}", line, result.images_per_s, epochs_left > 0 ? ", " + left + " left" : "");
  }

  void save() {
    if (!ranks::is_first()) return;
    const Stopwatch stopwatch;
    try {
      save_checkpoint(folder_, trainer_, state_);
    } catch (const Error& error) {
      fail("{}. The previous checkpoint is whole: mend the cause, then go on with --resume", error.what());
    }
    saving_seconds_ = stopwatch.seconds();
    since_saving_ = {};
  }

  [[noreturn]] void stop() {
    save();
    ranks::wait_for_all();  // a rank that ends takes the others with it
    fail("stopped after step {} of {}, and saved. To go on: kerf {} --out {} --resume", state_.step, total_steps_,
         options_.command, folder_.path());
  }

  [[noreturn]] void fail_diverged() const {
    if (ranks::is_first()) save_best(folder_, model_, state_.best);  // it may be newer than the last checkpoint
    ranks::wait_for_all();
    fail("the loss or its gradient is no longer finite, by step {}. Start again with a lower --lr{}", state_.step,
         fs::exists(folder_.last()) ? fmt::format("; the last good checkpoint stays in {}", folder_.path()) : "");
  }

  const RunFolder& folder_;
  const Model& model_;
  Trainer& trainer_;
  const LoopOptions& options_;
  RunState state_;
  int64_t total_steps_;
  Score last_loss_;
  std::optional<History> history_;  // the first rank keeps it
  InterruptGuard interrupts_;
  Stopwatch since_saving_;
  double saving_seconds_ = 0;
};

}  // namespace

TrainSummary run_epochs(const RunFolder& folder, Trainer& trainer, const LoopOptions& options, RunState state) {
  if (ranks::is_first()) fs::remove(folder.summary());  // a run that has one is finished
  TrainSummary summary = Loop(folder, trainer, options, std::move(state)).run();
  if (ranks::is_first()) write_file(folder.summary(), summary.json() + "\n");
  return summary;
}

}  // namespace kerf
