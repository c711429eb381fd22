#include "kerf/cli/commands.h"

namespace kerf::cli {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(bench_command());
  return commands;
}

}  // namespace kerf::cli
