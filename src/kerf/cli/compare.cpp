#include "kerf/cli/commands.h"
#include "kerf/eval/comparison_views.h"
#include "kerf/eval/json.h"

namespace kerf::cli {
namespace {

class CompareCommand : public Command {
 public:
  Description description() const override {
    return {"compare", "compare runs over their seeds or folds, with Tukey's test", {"RUN...", 1, Positionals::kAny}};
  }

  void declare(Settings& settings) override {
    settings.add("out", page_, "FILE.html", "also write a page with the intervals drawn");
    options_.declare(settings);
  }

  Output run(const Arguments& arguments) override {
    options_.trial.runs.assign(arguments.begin(), arguments.end());
    check_page_file(page_);
    const Comparison comparison = compare(options_);
    if (!page_.empty()) save_page(page_, comparison);
    return {.text = as_text(comparison), .json = as_json(comparison)};
  }

 private:
  CompareOptions options_;
  fs::path page_;
};

}  // namespace

std::unique_ptr<Command> compare_command() { return std::make_unique<CompareCommand>(); }

}  // namespace kerf::cli
