#pragma once

#include <functional>
#include <map>
#include <string>
#include <vector>

#include "kerf/models/compute.h"

namespace kerf::surface {

/// The words after a job's name. A job that is also a command takes those of the command.
class Call {
 public:
  explicit Call(const std::vector<std::string>& words);

  const fs::path& path(int index) const { return paths_.at(index); }
  Compute compute() const { return options<ComputeOptions>().resolve(); }

  /// With the values that are meant for them.
  template <class Options>
  Options options() const {
    Options result{};
    Settings settings;
    result.declare(settings);
    apply(settings);
    return result;
  }

 private:
  void apply(const Settings& settings) const;

  std::vector<fs::path> paths_;
  std::map<std::string, std::string> values_;
};

using Work = std::function<void()>;
using Timer = std::function<void(const Work&)>;
/// A job prepares its work, and hands it to the timer.
using Jobs = std::map<std::string, void (*)(const Call&, const Timer&)>;

/// On random images in memory.
Jobs model_jobs();
/// On a data set and a run.
Jobs file_jobs();

}  // namespace kerf::surface
