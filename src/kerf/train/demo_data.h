#pragma once

#include "kerf/base/files.h"
#include "kerf/base/portable.h"

namespace kerf {

struct DemoData {
  int train = 256;
  int val = 32;
  int test = 64;
  Size size{64, 64};
};

/// Draws brushed steel with scratches (class 1) and pits (class 2), as SPLIT/images and SPLIT/masks under `folder`.
void write_demo_data(const fs::path& folder, const DemoData& wanted = {});

}  // namespace kerf
