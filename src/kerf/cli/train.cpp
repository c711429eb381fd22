#include "kerf/train/train.h"

#include "kerf/base/log.h"
#include "kerf/cli/commands.h"
#include "kerf/train/grid.h"

namespace kerf::cli {
namespace {

class TrainCommand : public Command {
 public:
  Description description() const override {
    return {"train", "train a model on images and their labels", {"DATA", 0, 1}, /*spans_ranks=*/true};
  }

  void declare(Settings& settings) override {
    options_.declare(settings);
    settings.add("grid", grid_, "SETTING=A,B...", "a run for each value, such as seed=1,2,3; several make a grid");
  }

  std::optional<fs::path> stored_settings() const override { return options_.run.stored_settings(); }

  Output run(const Arguments& arguments) override {
    if (!arguments.empty()) options_.recipe.data = arguments.front();
    if (grid_.empty()) {
      const TrainSummary summary = train(options_);
      return {summary.text(), summary.json()};
    }
    std::vector<TrainSummary> summaries;
    std::string text;
    for (const TrainOptions& options : expand_grid(options_, grid_)) {
      note("run {}", options.run.out);
      text += summaries.emplace_back(train(options)).text() + "\n";
    }
    return {text, as_json(summaries)};
  }

 private:
  TrainOptions options_;
  std::vector<std::string> grid_;
};

}  // namespace

std::unique_ptr<Command> train_command() { return std::make_unique<TrainCommand>(); }

}  // namespace kerf::cli
