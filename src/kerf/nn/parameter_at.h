// A trace or a timeline knows an operation's inputs by their addresses alone. This finds their names.
#pragma once

#include <algorithm>
#include <string>

#include "kerf/nn/store.h"

namespace kerf::nn {

/// The parameter that operations read at `address`, or null.
inline const Parameter* parameter_at(const ParameterStore& store, const std::byte* address) {
  const auto lies_there = [address](const Parameter& parameter) { return parameter.var().value().bytes() == address; };
  const auto found = std::ranges::find_if(store.all(), lies_there);
  return found == store.all().end() ? nullptr : &*found;
}

/// Such as "encoder.conv1" for "encoder.conv1.weight".
inline std::string layer_of(const Parameter& parameter) {
  return parameter.name().substr(0, parameter.name().rfind('.'));
}

}  // namespace kerf::nn
