// The architectures. Each builds its encoder and puts a decoder on it.
#pragma once

#include "kerf/models/network.h"

namespace kerf {

std::unique_ptr<Network> unet(const NetworkParts& parts);

}  // namespace kerf
