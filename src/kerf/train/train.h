#pragma once

#include "kerf/train/options.h"
#include "kerf/train/summary.h"

namespace kerf {

/// Checks the data, trains a model on it, and leaves a run in `options.out`: all that `kerf train` does.
TrainSummary train(const TrainOptions& options);

}  // namespace kerf
