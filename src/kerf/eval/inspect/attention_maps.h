// Where one pixel's query looks. The kernels never store their softmax, so this row of it is worked out again from the
// queries and keys in the trace.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/inspect/traced_pass.h"
#include "kerf/eval/inspect/window.h"

namespace kerf {

struct AttentionMaps {
  std::string name;  ///< such as "backbone.block1.0.attn"
  Size queries;
  RowColumn query;  ///< the one that holds the pixel
  Size keys;
  int reduction = 1;  ///< a key stands for a square of this many queries a side. Those left over have no key.
  std::vector<std::vector<float>> heads;  ///< each one's weight for every key, row by row. They sum to 1.
};

/// Of every attention in the pass. `pixel` lies in its input.
std::vector<AttentionMaps> attention_maps(const TracedPass& pass, RowColumn pixel);

}  // namespace kerf
