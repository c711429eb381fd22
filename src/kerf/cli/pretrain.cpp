#include "kerf/train/pretrain/pretrain.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class PretrainCommand : public Command {
 public:
  Description description() const override {
    return {"pretrain", "train an encoder on images that have no labels", {"IMAGES", 0, 1}, /*spans_ranks=*/true};
  }

  void declare(Settings& settings) override { options_.declare(settings); }
  std::optional<fs::path> stored_settings() const override { return options_.run.stored_settings(); }

  Output run(const Arguments& arguments) override {
    if (!arguments.empty()) options_.recipe.images = arguments.front();
    const TrainSummary summary = pretrain(options_);
    return {summary.text(), summary.json()};
  }

 private:
  PretrainOptions options_;
};

}  // namespace

std::unique_ptr<Command> pretrain_command() { return std::make_unique<PretrainCommand>(); }

}  // namespace kerf::cli
