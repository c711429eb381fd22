#pragma once

#include <optional>

#include "kerf/base/settings.h"

namespace kerf::cli {

/// How many processes share a command's work on this machine. A run does not store it, and so resumes on any number.
class RankOptions {
 public:
  void declare(Settings& settings);

  /// The ranks that kerf must start itself, if any. --gpus also decides the "device" among `settings`.
  std::optional<int> resolve(const Settings& settings) const;

 private:
  std::optional<int> gpus_;
  std::optional<int> ranks_;
};

}  // namespace kerf::cli
