// Each runs its passes on whichever of the variants should be quickest.
#pragma once

#include <span>

#include "kerf/kernels/conv/hopper/job_plan.h"
#include "kerf/kernels/conv/hopper/tile_plan.h"

namespace kerf::kernels::hopper {

/// The forward pass or the input gradient. `variants` is part of kTileVariants.
void run_tiles(const ConvProblem& problem, const ConvTensors& tensors, std::span<const TileVariant> variants);

/// The weight gradient. `variants` is part of kJobVariants.
void run_jobs(const ConvProblem& problem, const ConvTensors& tensors, std::span<const JobVariant> variants);

}  // namespace kerf::kernels::hopper
