#pragma once

#include <array>

#include "kerf/models/network.h"

namespace kerf {

struct ResNetSpec {
  std::array<int, 4> depths;  ///< the blocks of each stage
};

MakeEncoder resnet(const ResNetSpec& spec);

}  // namespace kerf
