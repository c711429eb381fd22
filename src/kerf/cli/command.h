#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kerf/base/settings.h"

namespace kerf::cli {

/// What a command prints on standard output: `json` under --json, which is one object, and otherwise `text`.
struct Output {
  std::string text;
  std::string json;
  /// The status is 1, though there is something to print.
  bool has_failed = false;
};

struct Positionals {
  static constexpr size_t kAny = SIZE_MAX;

  std::string usage;  ///< such as "RUN... DATA"
  size_t least = 0;
  size_t most = 0;
};

/// One of kerf's commands. A subclass holds the options of a library call, declares them, and makes the call.
class Command {
 public:
  using Arguments = std::vector<std::string>;

  struct Description {
    std::string name;
    std::string summary;
    Positionals positionals;
    /// Several ranks can share its work, so it takes --gpus and runs under mpirun. It must have a --device.
    bool spans_ranks = false;
  };

  virtual ~Command() = default;

  virtual Description description() const = 0;
  /// All but --json and --config, which every command has.
  virtual void declare(Settings& settings) = 0;
  /// A file that the settings given so far point to, whose values stand below theirs: a resumed run's config.toml.
  virtual std::optional<fs::path> stored_settings() const { return std::nullopt; }
  /// Runs once the settings hold the --config file's values, and the command line's on top.
  virtual Output run(const Arguments& arguments) = 0;
};

/// In the order of the help.
std::vector<std::unique_ptr<Command>> all_commands();

}  // namespace kerf::cli
