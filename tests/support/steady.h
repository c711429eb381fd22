#pragma once

#include "kerf/nn/store.h"

namespace kerf {

/// Random weights, with BatchNorm's shifts such that a channel's ReLU is nearly always open or nearly always shut.
/// Otherwise some value now and then lies within a rounding error of 0, and the order of a sum decides its gradient.
inline void initialize_steadily(const nn::ParameterStore& store) {
  store.initialize(1);
  for (const nn::Parameter& parameter : store.all()) {
    const std::string& name = parameter.name();
    if (!name.ends_with(".running_mean")) continue;
    std::vector<float> shifts(parameter.spec().shape.numel());
    for (size_t channel = 0; channel < shifts.size(); ++channel) shifts[channel] = channel % 2 == 0 ? 3 : -3;
    store.find(name.substr(0, name.rfind('.')) + ".bias")->assign(Tensor::from(shifts));
  }
}

}  // namespace kerf
