#include "kerf/train/demo.h"

#include "kerf/cli/commands.h"
#include "kerf/eval/json.h"
#include "kerf/eval/score_tables.h"

namespace kerf::cli {
namespace {

class DemoCommand : public Command {
 public:
  Description description() const override {
    return {"demo", "train on generated images of defects, and write the report"};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& /*arguments*/) override {
    const Evaluation evaluation = demo(options_);
    const Scores& scores = evaluation.sheet.scores;
    return {fmt::format("{}\nheld-out mean IoU: {:.3f}, on {} images", class_table(scores).text(),
                        scores[Metric::miou].value_or(0), scores.images),
            as_json(evaluation)};
  }

 private:
  DemoOptions options_;
};

}  // namespace

std::unique_ptr<Command> demo_command() { return std::make_unique<DemoCommand>(); }

}  // namespace kerf::cli
