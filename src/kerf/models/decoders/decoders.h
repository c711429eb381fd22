// The architectures. Each builds its encoder and puts a decoder on it.
#pragma once

#include "kerf/models/network.h"

namespace kerf {

std::unique_ptr<Network> unet(const NetworkParts& parts);
std::unique_ptr<Network> classic_unet(const NetworkParts& parts);
std::unique_ptr<Network> deeplab_v3(const NetworkParts& parts);
std::unique_ptr<Network> deeplab_v3_plus(const NetworkParts& parts);
std::unique_ptr<Network> pspnet(const NetworkParts& parts);
std::unique_ptr<Network> segformer(const NetworkParts& parts);
std::unique_ptr<Network> trans4trans(const NetworkParts& parts);
std::unique_ptr<Network> cct_network(const NetworkParts& parts);
std::unique_ptr<Network> u2pl_network(const NetworkParts& parts);

}  // namespace kerf
