#include "kerf/data/check.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class CheckCommand : public Command {
 public:
  Description description() const override {
    return {"check", "show what a data set holds, and every problem in it", {"DATA", 0, 1}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    const CheckResult result = check(arguments.empty() ? "" : arguments.front(), options_);
    return {.text = result.text(), .json = result.json(), .has_failed = !result.problems.empty()};
  }

 private:
  CheckOptions options_;
};

}  // namespace

std::unique_ptr<Command> check_command() { return std::make_unique<CheckCommand>(); }

}  // namespace kerf::cli
