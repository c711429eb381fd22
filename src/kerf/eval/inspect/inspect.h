// A look inside a network as it works on one image. All of it is read from a trace, so it knows no model.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "kerf/eval/inspect/attention_maps.h"
#include "kerf/eval/inspect/focus.h"
#include "kerf/eval/inspect/norm_statistics.h"
#include "kerf/eval/inspect/receptive_field.h"
#include "kerf/eval/inspect/stages.h"

namespace kerf {

struct InspectOptions {
  fs::path run;
  fs::path image;
  fs::path out;
  bool overwrite = false;
  std::optional<RowColumn> pixel;  ///< of the image; by default, surest_pixel()
  std::string class_name;          ///< by default, the likeliest at the pixel
  fs::path before;                 ///< by default, the run that `run` was adapted from
  int window = 640;                ///< see largest_window()
  ComputeOptions compute;

  /// All but `run` and `image`.
  void declare(Settings& settings);
};

struct Inspection {
  InspectOptions options;  ///< with `before` resolved
  ModelSpec spec;
  Window window;
  Focus focus;

  Tensor picture;   ///< of the window
  Tensor overview;  ///< a small picture of the whole image, if the window is not that
  Tensor labels;    ///< predicted for the window
  std::vector<StagePictures> stages;
  ReceptiveField field;
  std::vector<AttentionMaps> attention;
  std::vector<NormStatistics> norms;
  std::vector<NormStatistics> norms_before;  ///< the same layers of `options.before`, if there is one

  Labelling labelling() const { return {spec.class_count(), spec.multilabel}; }
  std::string text() const;
  std::string json() const;
};

/// Also writes the page.
Inspection inspect(const InspectOptions& options);

}  // namespace kerf
