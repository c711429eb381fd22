#pragma once

#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "kerf/base/files.h"

namespace kerf {

/// Writes an event file that `tensorboard --logdir FOLDER` follows while it grows.
class EventWriter {
 public:
  using Scalars = std::vector<std::pair<std::string, double>>;

  /// Starts a new file in `folder`. TensorBoard drops what earlier files there hold from `first_step` on, which is what
  /// a resumed run wants.
  explicit EventWriter(const fs::path& folder, int64_t first_step = 0);

  /// Such as add(3, {{"loss/train", 0.41}, {"miou/val", 0.52}}). They are in the file when it returns.
  void add(int64_t step, const Scalars& scalars) const;

  const fs::path& path() const { return path_; }

 private:
  void append(int64_t step, const std::string& fields) const;

  fs::path path_;
};

}  // namespace kerf
