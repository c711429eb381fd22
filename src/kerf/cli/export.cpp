#include "kerf/models/export/export.h"

#include "kerf/cli/commands.h"

namespace kerf::cli {
namespace {

class ExportCommand : public Command {
 public:
  Description description() const override {
    return {"export", "write a model as ONNX, or as safetensors for its PyTorch library", {"RUN", 1, 1}};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    options_.run = arguments.front();
    const Exported exported = export_model(options_);
    return {exported.text(), exported.json()};
  }

 private:
  ExportOptions options_;
};

}  // namespace

std::unique_ptr<Command> export_command() { return std::make_unique<ExportCommand>(); }

}  // namespace kerf::cli
