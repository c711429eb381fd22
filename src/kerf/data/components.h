#pragma once

#include <cstdint>
#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf {

/// The areas of each class's connected components, with corners counting as contact. `labels` is one image's, as
/// tensor/labels.h says.
std::vector<std::vector<int64_t>> component_areas(const Tensor& labels, int classes, bool is_multilabel);

}  // namespace kerf
