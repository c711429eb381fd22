#include "kerf/train/adapt/adapt.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class AdaptCommand : public Command {
 public:
  Description description() const override {
    return {"adapt", "fit a trained model to new images that have no labels", {"RUN IMAGES", 0, 2}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }
  std::optional<fs::path> stored_settings() const override { return options_.run.stored_settings(); }

  Output run(const Arguments& arguments) override {
    if (!arguments.empty()) options_.recipe.source = arguments[0];
    if (arguments.size() > 1) options_.recipe.images = arguments[1];
    const TrainSummary summary = adapt(options_);
    return {summary.text(), summary.json()};
  }

 private:
  AdaptOptions options_;
};

}  // namespace

std::unique_ptr<Command> adapt_command() { return std::make_unique<AdaptCommand>(); }

}  // namespace kerf::cli
