// The rules for the model, its starting weights and the normalisation of its input.
#pragma once

#include "kerf/data/dataset.h"
#include "kerf/train/options.h"

namespace kerf {

/// Fills in the recipe's `model`, `encoder`, `weights`, `mean` and `deviation`, where they are unset.
void choose_model(Recipe& recipe, const ImageFormat& format);

}  // namespace kerf
