#include "kerf/cli/commands.h"
#include "kerf/eval/json.h"

namespace kerf::cli {
namespace {

class PredictCommand : public Command {
 public:
  Description description() const override {
    return {"predict", "write masks for images, or a run-length CSV", {"RUN... IMAGES", 1, Positionals::kAny}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    options_.runs.assign(arguments.begin(), arguments.end() - 1);
    options_.images = arguments.back();
    const Predictions predictions = predict(options_);
    std::string text = fmt::format("predicted {} images in {:.1f} s\n", predictions.images, predictions.seconds);
    if (!options_.out.empty()) text += fmt::format("the masks are in {}\n", options_.out);
    if (!options_.submission.empty()) text += fmt::format("the run lengths are in {}\n", options_.submission);
    return {.text = text, .json = as_json(predictions)};
  }

 private:
  PredictOptions options_;
};

}  // namespace

std::unique_ptr<Command> predict_command() { return std::make_unique<PredictCommand>(); }

}  // namespace kerf::cli
