// Parses the command line, runs one command, and turns its outcome into output and an exit status.
#include <cstdio>
#include <deque>

#include <CLI/CLI.hpp>
#include <fmt/ranges.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/text.h"
#include "kerf/cli/command.h"
#include "kerf/cli/installation.h"
#include "kerf/cli/rank_options.h"
#include "kerf/tensor/ranks.h"
#include "kerf/tensor/ranks/job.h"
#include "kerf/tensor/ranks/launcher.h"

namespace kerf::cli {
namespace {

enum Status : int { done = 0, failed = 1, wrong_call = 2 };

/// A command and its part of the command line.
class Subcommand {
 public:
  Subcommand(CLI::App& app, std::unique_ptr<Command> command)
      : command_(std::move(command)),
        description_(command_->description()),
        parser_(app.add_subcommand(description_.name, description_.summary)) {
    command_->declare(settings_);
    if (description_.spans_ranks) rank_options_.declare(settings_);
    parser_->allow_extras();  // to name them ourselves, with the nearest option
    if (description_.positionals.most > 0)
      parser_->add_option("ARGUMENTS", arguments_, description_.positionals.usage)->type_name("");
    for (const Setting& setting : settings_.all()) add_option(setting);
    parser_->add_option("--config", config_, "settings in TOML, or a recipe; the command line wins")
        ->type_name("FILE|NAME");
    parser_->add_flag("--json", wants_json_, "print the result as one JSON object");
  }

  const std::string& name() const { return description_.name; }
  bool was_called() const { return parser_->parsed(); }

  Status run(const std::vector<std::string>& command_line) {
    join_ranks();
    check_arguments();
    apply_given_settings();
    if (const std::optional<fs::path> stored = command_->stored_settings()) {
      settings_.load_toml(*stored);
      apply_given_settings();
    }
    if (const std::optional<int> count = rank_options_.resolve(settings_)) {
      return static_cast<Status>(ranks::launch(*count, command_line));
    }
    const Output output = command_->run(arguments_);
    if (ranks::is_first()) print(output);
    ranks::leave();
    return output.has_failed ? failed : done;
  }

 private:
  void join_ranks() const {
    require<UsageError>(description_.spans_ranks || ranks::launched_copies() == 1,
                        "kerf {} runs as one process, but a launcher has started {}. Start one, or for independent "
                        "copies set KERF_ALONE=1",
                        name(), ranks::launched_copies());
    ranks::join();
  }

  void print(const Output& output) const {
    std::string printed = wants_json_ ? output.json : output.text;
    if (!printed.empty() && !printed.ends_with('\n')) printed += '\n';
    fmt::print("{}", printed);
    require(std::fflush(stdout) == 0, "cannot write to standard output");
  }

  void add_option(const Setting& setting) {
    const std::string name = "--" + setting.name;
    if (setting.kind == Setting::Kind::flag) {
      parser_->add_flag(name)->description(setting.help);
      return;
    }
    const Setting::Words initial = setting.get();
    const std::string by_default = initial.empty() ? "" : fmt::format(" (default: {})", fmt::join(initial, ","));
    parser_->add_option(name)->description(setting.help + by_default)->type_name(setting.placeholder)->take_all();
  }

  void apply_given_settings() const {
    if (!config_.empty()) settings_.load_toml(find_config(config_));
    for (const Setting& setting : settings_.all()) apply(setting);
  }

  // Of several values the last counts, and a list takes them all.
  void apply(const Setting& setting) const {
    Setting::Words words;
    for (const std::string& given : parser_->get_option("--" + setting.name)->results()) {
      const Setting::Words parts = setting.is_list ? split(given, ',') : Setting::Words{given};
      words.insert(words.end(), parts.begin(), parts.end());
    }
    try {
      if (!words.empty()) setting.set(words);
    } catch (const UsageError& error) {
      fail<UsageError>("--{}: {}", setting.name, error.what());
    }
  }

  void check_arguments() const {
    for (const std::string& extra : parser_->remaining()) {
      if (extra == "--") continue;
      std::vector<std::string> options{"--config", "--json"};
      for (const Setting& setting : settings_.all()) options.push_back("--" + setting.name);
      require<UsageError>(extra.starts_with('-'), "kerf {} does not take '{}'", name(), extra);
      fail<UsageError>("kerf {} has no option {}; {}", name(), extra, suggest(split(extra, '=').front(), options));
    }
    const Positionals& expected = description_.positionals;
    require<UsageError>(arguments_.size() >= expected.least && arguments_.size() <= expected.most,
                        "usage: kerf {0} {1} [options]; see kerf {0} --help", name(), expected.usage);
  }

  std::unique_ptr<Command> command_;
  Command::Description description_;
  CLI::App* parser_;
  Settings settings_;
  RankOptions rank_options_;
  Command::Arguments arguments_;
  std::string config_;
  bool wants_json_ = false;
};

Status run(int argc, char** argv) {
  CLI::App app("Semantic segmentation: train on a folder of images and masks, then score and predict.", "kerf");
  app.set_version_flag("--version", describe_installation, "print the build, its back ends and the devices");
  app.require_subcommand(0, 1)->allow_extras()->get_formatter()->column_width(34);
  std::deque<Subcommand> commands;  // the parser holds their addresses
  std::vector<std::string> names;
  for (auto& command : all_commands()) names.push_back(commands.emplace_back(app, std::move(command)).name());

  try {
    app.parse(argc, argv);
  } catch (const CLI::Success& help) {
    app.exit(help);
    return done;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  for (const std::string& extra : app.remaining()) {
    fail<UsageError>("there is no command '{}'; {}", extra, suggest(extra, names));
  }
  for (Subcommand& command : commands) {
    if (command.was_called()) return command.run({argv + 1, argv + argc});
  }
  log_line(app.help());
  return wrong_call;
}

Status report(const std::exception& error, Status status) {
  if (ranks::are_joined()) ranks::abort(error.what(), status);
  std::fprintf(stderr, "error: %s\n", error.what());
  return status;
}

}  // namespace
}  // namespace kerf::cli

int main(int argc, char** argv) {
  try {
    return kerf::cli::run(argc, argv);
  } catch (const kerf::UsageError& error) {
    return kerf::cli::report(error, kerf::cli::wrong_call);
  } catch (const std::exception& error) {
    return kerf::cli::report(error, kerf::cli::failed);
  }
}
