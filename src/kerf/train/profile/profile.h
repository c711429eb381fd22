// Where a training step's time goes, layer by layer, and how far each layer is from what the device allows.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/train/profile/limit_options.h"
#include "kerf/train/workloads.h"

namespace kerf {

struct ProfileOptions {
  BenchOptions step;
  LimitOptions limits;
  fs::path trace;
  bool overwrite = false;

  void declare(Settings& settings);
};

struct PassTime {
  double start = 0;  ///< within the step
  double seconds = 0;
  double floor_seconds = 0;
  double flops = 0;
};

struct LayerProfile {
  std::string name;  ///< that of its parameters, if it has any
  std::string operation;
  Shape result;
  int64_t parameters = 0;
  std::vector<std::string> kernels;  ///< where there is a choice
  PassTime forward;
  std::optional<PassTime> backward;

  std::string title() const { return name.empty() ? operation : name; }
};

struct Profile {
  Workload workload;
  Compute compute;
  Limits limits;
  std::vector<LayerProfile> layers;  ///< in the order of the forward pass, from the batch to the optimiser

  std::string text() const;
  std::string json() const;
  /// In the Trace Event Format, which Perfetto opens.
  std::string trace() const;
};

/// Of a reference workload, or of a run's model at its batch and crop. Each time is a median over the steps.
Profile profile(const std::string& workload_or_run, const ProfileOptions& options);

}  // namespace kerf
