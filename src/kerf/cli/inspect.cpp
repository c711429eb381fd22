#include "kerf/eval/inspect/inspect.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class InspectCommand : public Command {
 public:
  Description description() const override {
    return {"inspect", "write a page of what happens inside a model on one image", {"RUN IMAGE", 2, 2}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    options_.run = arguments[0];
    options_.image = arguments[1];
    const Inspection inspection = inspect(options_);
    return {inspection.text(), inspection.json()};
  }

 private:
  InspectOptions options_;
};

}  // namespace

std::unique_ptr<Command> inspect_command() { return std::make_unique<InspectCommand>(); }

}  // namespace kerf::cli
