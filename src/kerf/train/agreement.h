#pragma once

#include "kerf/base/settings.h"
#include "kerf/train/checkpoint.h"

namespace kerf {

/// An Error unless all ranks are about to take the same steps: with the same settings, on the same data, and from the
/// same place in the run. Paths may differ between machines.
void require_ranks_to_agree(const Settings& settings, const RunState& state, Compute compute);

}  // namespace kerf
