// Trained models, loaded to predict together. One model is an ensemble of one.
#pragma once

#include <memory>
#include <string>
#include <vector>

#include "kerf/eval/predictor.h"
#include "kerf/eval/stored_run.h"
#include "kerf/models/compute.h"
#include "kerf/models/model_spec.h"

namespace kerf {

class Model;

/// The model must outlive it.
Predictor predictor_of(const Model& model);

class Ensemble {
 public:
  /// Each of `runs` is a run's folder or a model file. They may differ in architecture, but not in classes or input.
  Ensemble(const std::vector<fs::path>& runs, Compute compute, ViewOptions views = {});
  /// Of one model that has no run. Messages call it `name`.
  Ensemble(Model model, const std::string& name, ViewOptions views);

  const std::vector<StoredRun>& runs() const { return runs_; }
  const Predictor& predictor() const { return predictor_; }
  const ClassList& classes() const { return predictor_.classes(); }
  /// Names these very weights, in whatever order and place.
  std::string fingerprint() const;

  /// A picture from the file `path`, in the form that the models take.
  Tensor input(const Tensor& picture, const fs::path& path) const;

 private:
  Ensemble(const std::vector<std::shared_ptr<const Model>>& models, const std::vector<fs::path>& runs,
           ViewOptions views);

  std::vector<StoredRun> runs_;
  ModelSpec spec_;  ///< of the first
  Predictor predictor_;
};

}  // namespace kerf
