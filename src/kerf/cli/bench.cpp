#include <fmt/ranges.h>

#include "kerf/cli/commands.h"
#include "kerf/train/workloads.h"

namespace kerf::cli {
namespace {

class BenchCommand : public Command {
 public:
  Description description() const override {
    return {"bench",
            "time the training step of a reference workload, or of a run's model",
            {fmt::format("{}|RUN", fmt::join(workload_names(), "|")), 1, 1},
            /*spans_ranks=*/true};
  }

  void declare(Settings& settings) override { options_.declare(settings); }

  Output run(const Arguments& arguments) override {
    const BenchResult result = bench(arguments.front(), options_);
    return {result.text(), result.json()};
  }

 private:
  BenchOptions options_;
};

}  // namespace

std::unique_ptr<Command> bench_command() { return std::make_unique<BenchCommand>(); }

}  // namespace kerf::cli
