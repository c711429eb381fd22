// A run's report.html: how training went, how good the model is, and where it fails.
#pragma once

#include "kerf/data/dataset.h"
#include "kerf/eval/table.h"
#include "kerf/kernels/metrics/metrics.h"
#include "kerf/models/compute.h"

namespace kerf {

struct Trial;
struct Evaluation;

/// Scores the run's best model on the validation images of `data`, if there are any, and writes the page.
void write_report(const fs::path& run, const Dataset& data, Compute compute);

/// The page of a run that has no scores: `remark`, the curves of metrics.csv, any table and samples, and config.toml.
void write_report_without_scores(const fs::path& run, std::string_view remark, const Table& table = {});

/// The page of the trial's one run, from an evaluation with the model's own classes.
void write_report(const Trial& trial, const Evaluation& evaluation);

/// Keeps a few of a training batch for the report to show. `images` is [N, H, W, C] of f32 or bf16, on either device
/// and in any range, of which the first `channels` count.
void save_augmented_samples(const fs::path& run, const Tensor& images, int channels, const Tensor& masks,
                            Labelling labelling);

}  // namespace kerf
