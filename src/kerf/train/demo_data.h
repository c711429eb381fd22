#pragma once

#include "kerf/base/files.h"
#include "kerf/base/random.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// Both are u8 [H, W, 1].
struct DemoExample {
  Tensor image;
  Tensor mask;
};

/// Brushed steel with scratches (class 1) and pits (class 2).
DemoExample draw_demo_example(Size size, Random random);

struct DemoData {
  int train = 256;
  int val = 32;
  int test = 64;
  Size size{64, 64};
};

/// Writes such examples as SPLIT/images and SPLIT/masks under `folder`.
void write_demo_data(const fs::path& folder, const DemoData& wanted = {});

}  // namespace kerf
