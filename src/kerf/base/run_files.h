// The names of the files in a run's folder. docs/runs.md describes them.
#pragma once

namespace kerf::run_files {

constexpr const char* kConfig = "config.toml";
constexpr const char* kOrigin = "origin.toml";
constexpr const char* kSplit = "split.csv";
constexpr const char* kBest = "best.safetensors";
constexpr const char* kLast = "last.safetensors";
constexpr const char* kMetrics = "metrics.csv";
constexpr const char* kSummary = "summary.json";
constexpr const char* kReport = "report.html";
constexpr const char* kAugmented = "augmented";
constexpr const char* kEvents = "tensorboard";

}  // namespace kerf::run_files
