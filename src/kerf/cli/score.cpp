#include "kerf/cli/commands.h"
#include "kerf/eval/json.h"
#include "kerf/eval/score_tables.h"

namespace kerf::cli {
namespace {

class ScoreCommand : public Command {
 public:
  Description description() const override {
    return {"score", "score saved masks or a run-length CSV, without a model", {"PREDICTED TRUTH", 2, 2}};
  }

  void declare(Settings& settings) override {
    settings.add("size", masks_.size, "HxW", "of the masks in a run-length CSV that has no images beside it");
    settings.add("csv", csv_, "FILE", "also write a CSV with a row of scores for each image");
    breakdown_.declare(settings);
    masks_.options.declare(settings);
  }

  Output run(const Arguments& arguments) override {
    masks_.predicted = arguments[0];
    masks_.truth = arguments[1];
    check_scores_file(csv_);
    const ScoreSheet sheet = score_saved_masks(masks_, breakdown_);
    if (!csv_.empty()) save_image_scores(csv_, sheet);
    return {.text = fmt::format("{} images\n\n{}", sheet.scores.images, as_text(sheet)), .json = as_json(sheet)};
  }

 private:
  SavedMasks masks_;
  Breakdown breakdown_;
  fs::path csv_;
};

}  // namespace

std::unique_ptr<Command> score_command() { return std::make_unique<ScoreCommand>(); }

}  // namespace kerf::cli
