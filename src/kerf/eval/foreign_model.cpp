#include "kerf/eval/foreign_model.h"

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/run_files.h"
#include "kerf/models/registry.h"
#include "kerf/models/weights/pretrained.h"

namespace kerf {
namespace {

bool is_own_model(const fs::path& weights) {
  std::error_code not_a_path;
  if (!fs::exists(weights, not_a_path)) return false;
  if (fs::is_directory(weights)) return fs::exists(weights / run_files::kBest);
  return weights.extension() == ".safetensors" && spec_in(load_safetensors_metadata(weights), weights).has_value();
}

}  // namespace

void ForeignModel::declare(Settings& settings) {
  settings.add("weights", weights, "SOURCE",
               "in place of RUN, a model trained elsewhere: coco, a file, a URL or hf:REPO");
  settings.add("model", architecture, "NAME", "with --weights: their architecture (default: unet)");
  settings.add("encoder", encoder, "NAME", "with --weights: their encoder");
  settings.add("mean", normalization.mean, "LIST", "with --weights: taken from each channel, from 0 to 255");
  settings.add("deviation", normalization.deviation, "LIST", "with --weights: by which each is then divided");
  settings.add("size", size, "HxW", "with --weights: stretch whole images to this");
}

bool ForeignModel::replaces(const std::vector<fs::path>& runs) const {
  require<UsageError>(weights.empty() != runs.empty(), "expected either RUN or --weights, and then the images");
  const bool is_described = !architecture.empty() || !encoder.empty() || normalization != Normalization() || size;
  require<UsageError>(runs.empty() || !is_described,
                      "a run knows its own --model, --encoder, --mean, --deviation and --size; leave them out");
  return runs.empty();
}

Ensemble ForeignModel::load(const ClassList& classes, Compute compute, ViewOptions views) const {
  require<UsageError>(!is_own_model(weights),
                      "{} is kerf's own, and --weights would pass over its size, normalisation and labels. Give it as "
                      "RUN, without --weights",
                      weights);
  require<UsageError>(normalization.mean.size() == normalization.deviation.size(),
                      "--mean and --deviation need one value each for every channel");
  for (const double deviation : normalization.deviation) {
    require<UsageError>(deviation > 0, "--deviation: expected numbers above 0, got {}", deviation);
  }
  ModelSpec spec{.classes = classes.names, .multilabel = classes.multilabel, .size = size};
  if (!architecture.empty()) spec.architecture = architecture;
  spec.encoder = encoder.empty() ? usual_encoder(spec.architecture) : encoder;
  if (normalization.mean.empty()) {
    note("normalising as for ImageNet; --mean and --deviation say otherwise");
  } else {
    spec.normalization = normalization;
  }
  Model model = load_trained(spec, weights, compute);
  require<UsageError>(model.spec().class_count() > 1 || classes.multilabel,
                      "{} has one output, which is a sigmoid's; pass --multilabel", weights);
  return {std::move(model), weights, views};
}

}  // namespace kerf
