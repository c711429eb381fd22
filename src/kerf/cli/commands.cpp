#include "kerf/cli/commands.h"

namespace kerf::cli {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  return commands;
}

}  // namespace kerf::cli
