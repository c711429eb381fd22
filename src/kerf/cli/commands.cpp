#include "kerf/cli/commands.h"

namespace kerf::cli {

std::vector<std::unique_ptr<Command>> all_commands() {
  std::vector<std::unique_ptr<Command>> commands;
  commands.push_back(demo_command());
  commands.push_back(check_command());
  commands.push_back(train_command());
  commands.push_back(pretrain_command());
  commands.push_back(adapt_command());
  commands.push_back(eval_command());
  commands.push_back(score_command());
  commands.push_back(predict_command());
  commands.push_back(tune_command());
  commands.push_back(compare_command());
  commands.push_back(inspect_command());
  commands.push_back(export_command());
  commands.push_back(bench_command());
  commands.push_back(profile_command());
  return commands;
}

}  // namespace kerf::cli
