#pragma once

#include "kerf/base/files.h"
#include "kerf/train/options.h"

namespace kerf {

/// The folder of a run that is being trained, locked against other processes. docs/runs.md describes its files.
class RunFolder {
 public:
  /// Refuses a folder that holds a run, unless the options say what to do with it. It changes nothing.
  static void check_is_free(const TrainOptions& options);

  /// Makes the folder and locks it.
  explicit RunFolder(fs::path path);
  RunFolder(const RunFolder&) = delete;
  RunFolder& operator=(const RunFolder&) = delete;
  ~RunFolder();

  const fs::path& path() const { return path_; }
  fs::path config() const { return path_ / "config.toml"; }
  fs::path split() const { return path_ / "split.csv"; }
  fs::path best() const { return path_ / "best.safetensors"; }
  fs::path last() const { return path_ / "last.safetensors"; }
  fs::path metrics() const { return path_ / "metrics.csv"; }
  fs::path summary() const { return path_ / "summary.json"; }
  fs::path events() const { return path_ / "tensorboard"; }

  /// Removes what training wrote, and nothing else.
  void clear() const;

 private:
  fs::path path_;
  int lock_;
};

}  // namespace kerf
