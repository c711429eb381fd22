// The architectures and encoders by name.
#pragma once

#include <string>
#include <vector>

#include "kerf/models/network.h"

namespace kerf {

using MakeNetwork = std::function<std::unique_ptr<Network>(const NetworkParts&)>;

/// Adds an architecture of a program's own, under a name that is not taken. Call it before any other thread uses kerf.
void register_architecture(const std::string& name, MakeNetwork make, std::string usual_encoder = "resnet34");

std::vector<std::string> architecture_names();
std::vector<std::string> encoder_names();

/// An unknown name is a UsageError that offers the nearest.
const MakeNetwork& find_architecture(const std::string& name);
const MakeEncoder& find_encoder(const std::string& name);
/// The encoder for an architecture when the user names none.
const std::string& usual_encoder(const std::string& architecture);

}  // namespace kerf
