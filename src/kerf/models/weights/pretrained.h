// Starting from weights that exist already, kerf's own or another library's. docs/weights.md lists what is recognised.
#pragma once

#include <string>

#include "kerf/models/model.h"

namespace kerf {

/// For training: what `source` has for the whole model, or for its encoder alone, as ParameterStore::initialize takes
/// it. It prints what was taken and what was not. The classifier is left out if the class count differs, and the first
/// layer is adapted to the channels. Weights that do not fit are an error.
///
/// `source` is imagenet, coco, none, a file, a run, a URL or hf:OWNER/NAME. With #PREFIX after it, only the tensors
/// whose names start so are considered.
NamedTensors pretrained_weights(const Model& model, const std::string& source);

/// For scoring and predicting with a model that was trained elsewhere: all of it must be there, exactly as `spec`
/// describes it. If `spec` has no classes, they are counted in the weights and named by number.
Model load_trained(ModelSpec spec, const std::string& source, Compute compute);

}  // namespace kerf
