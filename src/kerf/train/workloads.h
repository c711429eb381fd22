// The reference workloads, on which kerf is timed against PyTorch.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/train/supervised.h"
#include "kerf/train/trainer.h"

namespace kerf {

struct Workload {
  std::string name;
  std::string architecture;
  std::string encoder;
  int batch;
  Size size;
  int classes;
  bool multilabel;  ///< with BCE and Dice; otherwise the loss is cross-entropy
  int channels = 3;
};

ModelSpec spec_for(const Workload& workload);
/// As many as fill a batch.
Examples random_examples(const Workload& workload);

std::vector<std::string> workload_names();

struct BenchOptions {
  std::optional<int> batch;
  std::optional<Size> size;
  double seconds = 3;
  ComputeOptions compute;

  void declare(Settings& settings);
};

/// A reference workload by its name, or else the model of a run, at the batch and crop that it was trained on.
Workload choose_workload(const std::string& name_or_run, const BenchOptions& options);

/// A workload's training step, on random images.
struct WorkloadStep {
  Model model;
  Batches batches;
  Supervised method;
  Trainer trainer;

  WorkloadStep(const Workload& workload, Compute compute);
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
BenchResult bench(const std::string& name_or_run, const BenchOptions& options);

}  // namespace kerf
