// One image's way through a network, with every map kept.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "kerf/autograd/trace.h"
#include "kerf/models/model.h"

namespace kerf {

struct TracedStep : Trace::Step {
  std::string layer;  ///< such as "encoder.layer1.0.conv1"; empty if it reads no parameter
  int channels = 0;   ///< of the result; without the padding, if it is a layer
};

struct TracedPass {
  std::vector<TracedStep> steps;
  Tensor logits;  ///< f32 [H, W, classes] on the CPU
};

/// In inference. `input` is one normalised and padded image.
TracedPass trace_pass(const Model& model, const Tensor& input);

/// Of "encoder.layer1.0.conv1" and 2, "encoder.layer1".
std::string name_to_depth(std::string_view layer, int depth);

/// Of each channel over a map's pixels.
struct ChannelStatistics {
  std::vector<double> mean;
  std::vector<double> variance;  ///< the mean square of the distances from the mean
};

/// `map` is f32 [H, W, channels] on the CPU. A value that is not finite is an Error.
ChannelStatistics statistics_of(const Tensor& map);

}  // namespace kerf
