// Each command has a file of its name.
#pragma once

#include "kerf/cli/command.h"

namespace kerf::cli {

std::unique_ptr<Command> demo_command();
std::unique_ptr<Command> check_command();
std::unique_ptr<Command> train_command();
std::unique_ptr<Command> pretrain_command();
std::unique_ptr<Command> adapt_command();
std::unique_ptr<Command> eval_command();
std::unique_ptr<Command> score_command();
std::unique_ptr<Command> predict_command();
std::unique_ptr<Command> tune_command();
std::unique_ptr<Command> compare_command();
std::unique_ptr<Command> inspect_command();
std::unique_ptr<Command> export_command();
std::unique_ptr<Command> bench_command();
std::unique_ptr<Command> profile_command();

}  // namespace kerf::cli
