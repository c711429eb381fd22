// Measuring BatchNorm's statistics anew, for other images or other weights than those that left them.
#pragma once

#include <functional>
#include <string>
#include <vector>

#include "kerf/models/model.h"

namespace kerf {

enum class Averaging {
  pooled,    ///< the mean and variance of all batches taken together; nothing stays of the old statistics
  momentum,  ///< as in training: each batch moves them a part of the way, so the last batches count most
};
inline std::vector<std::string> choices(Averaging /*any*/) { return {"pooled", "momentum"}; }

bool has_batch_norm(const Model& model);

/// An input for the network from whole pictures, [H, W, channels] of any sizes, each stretched to `size`.
Tensor stretched_input(const Model& model, const std::vector<Tensor>& pictures, Size size);

/// Runs input_of(0) to input_of(batches - 1), each an input for the network, through the model without dropout. Only
/// the running statistics change, and the model's mode is left as it was. Batches may differ in shape.
///
/// Pooled, the first layer's statistics are exact. A deeper layer's input has been normalised by the pools so far,
/// which come near their final values soonest if the batches are in a random order. If it `spans_ranks`, all ranks
/// call it, each with its part of every batch.
void recompute_statistics(const Model& model, int64_t batches, const std::function<Tensor(int64_t)>& input_of,
                          Averaging averaging = Averaging::pooled, bool spans_ranks = false);

}  // namespace kerf
