#pragma once

#include <optional>
#include <string>

#include "kerf/models/model_spec.h"
#include "kerf/tensor/safetensors.h"

namespace kerf {

struct Weights {
  /// What messages call them, in a form that --weights takes.
  std::string origin;
  /// Under kerf's names, behind the file's own prefixes.
  NamedTensors tensors;
  /// Of the model that they come from, if kerf wrote them.
  std::optional<ModelSpec> spec;
};

/// What a value of --weights other than "none" stands for, downloaded if need be. `model` decides the meaning of
/// "imagenet" and "coco". A file's format is taken from its content.
Weights read_weights(const std::string& source, const ModelSpec& model);

}  // namespace kerf
