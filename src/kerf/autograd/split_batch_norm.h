#pragma once

#include "kerf/autograd/ops.h"

namespace kerf {

/// BatchNorm as `groups` devices would do it apart: the batch is cut into that many runs of images, each normalised by
/// its own statistics under the one scale and shift. The running statistics move towards the mean over the groups.
Var split_batch_norm(const BatchNormInputs& inputs, const kernels::BatchNormArgs& args, int groups);

}  // namespace kerf
