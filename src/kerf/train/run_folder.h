#pragma once

#include "kerf/base/files.h"
#include "kerf/base/run_files.h"
#include "kerf/base/settings.h"

namespace kerf {

/// Where a run goes, and what to do if one is there.
struct RunOptions {
  fs::path out;
  bool resume = false;
  bool overwrite = false;

  void declare(Settings& settings);
  /// The config.toml of the run to resume, if there is one.
  std::optional<fs::path> stored_settings() const;
};

/// The folder of a run that is being trained, locked against other processes. docs/runs.md describes its files.
/// The first rank alone checks, makes, locks and writes it. The others only read a run that they resume.
class RunFolder {
 public:
  /// Refuses a folder that holds a run, unless the options say what to do with it. It changes nothing.
  static void check_is_free(const RunOptions& options);

  /// Makes the folder and locks it.
  explicit RunFolder(fs::path path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const fs::path& path() const { return path_; }
  fs::path config() const { return path_ / run_files::kConfig; }
  fs::path origin() const { return path_ / run_files::kOrigin; }
  fs::path split() const { return path_ / run_files::kSplit; }
  fs::path best() const { return path_ / run_files::kBest; }
  fs::path last() const { return path_ / run_files::kLast; }
  fs::path metrics() const { return path_ / run_files::kMetrics; }
  fs::path summary() const { return path_ / run_files::kSummary; }
  fs::path events() const { return path_ / run_files::kEvents; }

  /// Removes what training wrote, and nothing else.
  void clear() const;

 private:
  fs::path path_;
  int lock_ = -1;
};

}  // namespace kerf
