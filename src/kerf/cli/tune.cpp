#include "kerf/cli/commands.h"
#include "kerf/eval/json.h"
#include "kerf/eval/score_tables.h"

namespace kerf::cli {
namespace {

class TuneCommand : public Command {
 public:
  Description description() const override {
    return {"tune",
            "find the threshold and area limits that score best for each class",
            {"RUN... DATA", 1, Positionals::kAny}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    options_.trial.set_paths({arguments.begin(), arguments.end()});
    const Tuning tuning = tune(options_);
    const std::string whereabouts = tuning.file.empty()
                                        ? "the rules do harm, so they were not stored; --out FILE writes them anyway"
                                        : fmt::format("the rules are in {}", tuning.file);
    return {.text = fmt::format("{}\n{}\n{}", rule_table(tuning.result.rules, tuning.classes).text(),
                                gain_table(tuning.result, tuning.metric).text(), whereabouts),
            .json = as_json(tuning)};
  }

 private:
  TuneOptions options_;
};

}  // namespace

std::unique_ptr<Command> tune_command() { return std::make_unique<TuneCommand>(); }

}  // namespace kerf::cli
