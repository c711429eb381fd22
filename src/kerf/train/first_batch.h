#pragma once

#include "kerf/data/batches.h"
#include "kerf/models/model.h"
#include "kerf/train/run_folder.h"

namespace kerf {

/// Keeps some of the first step's windows and labels, for the report to show.
void save_first_batch(const RunFolder& folder, const Model& model, Batches& batches);

}  // namespace kerf
