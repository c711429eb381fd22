#pragma once

#include "kerf/train/checkpoint.h"
#include "kerf/train/plan.h"

namespace kerf {

std::string as_toml(Recipe recipe);

/// Changes when a training image, its labels' counts or the split does.
uint64_t digest_of(const Dataset& data);

/// Loads the folder's checkpoint, and says where the run goes on. It refuses a plan or data that would not continue the
/// run: only its length, its device and the place of its data may differ.
RunState resume(const RunFolder& folder, const Plan& plan, const Dataset& data, const Model& model,
                const Trainer& trainer);

}  // namespace kerf
