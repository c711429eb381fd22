// What pretraining trains and saves: an encoder without a decoder.
#pragma once

#include "kerf/models/network.h"

namespace kerf {

/// Its name as a model's architecture. Such a model has no classes, and serves only to start others from.
constexpr std::string_view kEncoderAlone = "encoder";

/// In place of logits it gives the mean of the encoder's last map, [N, 1, 1, features().channels].
std::unique_ptr<Network> encoder_alone(const NetworkParts& parts);

}  // namespace kerf
