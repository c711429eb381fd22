// `kerf eval`: models on labelled images.
#pragma once

#include <optional>
#include <vector>

#include "kerf/eval/ensemble.h"
#include "kerf/eval/entropy.h"
#include "kerf/eval/foreign_model.h"
#include "kerf/eval/pipeline.h"
#include "kerf/eval/rules_file.h"
#include "kerf/eval/score_sheet.h"
#include "kerf/eval/selection.h"

namespace kerf {

/// Models, and the images to try them on.
struct Trial {
  Ensemble ensemble;
  Dataset data;
  Selection selection;
  fs::path source;  ///< of the data, if it is not the run's own
  std::optional<StoredRules> rules;

  /// Whether the rules were tuned on these very images.
  bool is_tuned_in_sample() const;

  /// `place` counts within `indices`, which are the data's. The rules have been applied to the readout.
  using Use = std::function<void(int place, const Tensor& image, const Readout& readout, const Tensor& truth)>;
  /// Calls `use` for each image, on several threads.
  void predict(const std::vector<int>& indices, Wanted wanted, const Use& use) const;
};

struct TrialOptions {
  std::vector<fs::path> runs;
  DataRequest data;
  ComputeOptions compute;
  ViewOptions views;

  void declare(Settings& settings);
  /// From RUN... DATA, where DATA may be left out.
  void set_paths(std::vector<fs::path> paths);
  /// Without rules.
  Trial open() const;
};

struct Evaluation {
  std::string split;
  fs::path rules_file;  ///< empty if none were applied
  ScoreSheet sheet;
  std::vector<EntropyQuartile> quartiles;
  /// The scores with one threshold for all classes. Only where classes stand against a background.
  std::vector<std::pair<double, Scores>> sweep;
};

Evaluation evaluate(const Trial& trial, const Breakdown& breakdown = {});

struct EvalOptions {
  TrialOptions trial;
  ForeignModel foreign;
  fs::path rules;
  Breakdown breakdown;

  void declare(Settings& settings);
};

/// Also refreshes the report of a single run, unless the breakdown changes the classes.
Evaluation evaluate(const EvalOptions& options);

}  // namespace kerf
