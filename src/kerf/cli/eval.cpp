#include "kerf/cli/commands.h"
#include "kerf/eval/json.h"
#include "kerf/eval/score_tables.h"

namespace kerf::cli {
namespace {

class EvalCommand : public Command {
 public:
  Description description() const override {
    return {
        "eval", "score a model, or an ensemble of several, on labelled images", {"RUN... DATA", 1, Positionals::kAny}};
  }

  void declare(Settings& settings) override {
    settings.add("csv", csv_, "FILE", "also write a CSV with a row of scores for each image");
    options_.declare(settings);
  }

  Output run(const Arguments& arguments) override {
    if (!options_.foreign.weights.empty() && arguments.size() == 1) {
      options_.trial.data.path = arguments.front();
    } else {
      options_.trial.set_paths({arguments.begin(), arguments.end()});
    }
    check_scores_file(csv_);
    const Evaluation evaluation = evaluate(options_);
    if (!csv_.empty()) save_image_scores(csv_, evaluation.sheet);
    return {.text = fmt::format("{} images (split: {})\n\n{}\n{}", evaluation.sheet.scores.images, evaluation.split,
                                as_text(evaluation.sheet), quartile_table(evaluation.quartiles).text()),
            .json = as_json(evaluation)};
  }

 private:
  EvalOptions options_;
  fs::path csv_;
};

}  // namespace

std::unique_ptr<Command> eval_command() { return std::make_unique<EvalCommand>(); }

}  // namespace kerf::cli
