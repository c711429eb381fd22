// The reference workloads, on which kerf is timed against PyTorch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/models/compute.h"

namespace kerf {

struct Workload {
  std::string name;
  std::string architecture;
  std::string encoder;
  int batch;
  Size size;
  int classes;
  bool multilabel;  ///< with BCE and Dice; otherwise the loss is cross-entropy
};

std::vector<std::string> workload_names();
Workload find_workload(const std::string& name);

struct BenchOptions {
  std::optional<int> batch;
  std::optional<Size> size;
  double seconds = 3;
  ComputeOptions compute;

  void declare(Settings& settings);
};

struct BenchResult {
  Workload workload;
  Compute compute;
  double ms_per_step = 0;
  size_t peak_bytes = 0;

  double images_per_s() const { return workload.batch / ms_per_step * 1000; }
  std::string text() const;
  std::string json() const;
};

/// Times Trainer::step, augmentation included, on random images: the median of rounds that follow each other at once.
BenchResult bench(const std::string& name, const BenchOptions& options);

}  // namespace kerf
