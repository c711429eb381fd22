#pragma once

#include "kerf/models/model.h"

namespace kerf::guide {

/// A U-Net for the steel, small enough to train in a second. A process can make one.
Model little_unet(bool has_skips = true);

}  // namespace kerf::guide
