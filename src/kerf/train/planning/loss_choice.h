// The rules that follow from how common each class is.
#pragma once

#include "kerf/data/dataset.h"
#include "kerf/kernels/loss/loss.h"
#include "kerf/train/options.h"

namespace kerf {

/// The loss that the recipe names, with its class weights on the device.
LossOptions choose_loss(const Recipe& recipe, const Dataset& data, Device device);

/// For the classifier's bias: with these, a new model guesses each class about as often as it occurs.
std::vector<float> prior_logits(const Dataset& data);

}  // namespace kerf
