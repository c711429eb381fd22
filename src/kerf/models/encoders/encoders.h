// The families of encoders. The registry names their members.
#pragma once

#include <array>

#include "kerf/models/network.h"

namespace kerf {

struct ResNetSpec {
  std::array<int, 4> depths;  ///< the blocks of each stage
  bool has_bottlenecks = false;
  bool has_deep_stem = false;  ///< three 3x3 filters in place of the 7x7
};

MakeEncoder resnet(const ResNetSpec& spec);

/// How a member scales EfficientNet-B0.
struct EfficientNetSpec {
  double width;
  double depth;
  int resolution;  ///< of its ImageNet crops, which fixes its padding for all images
  /// segmentation_models_pytorch ends B0's level at stride 16 two blocks early. They count, and dilate, as the next.
  int early_blocks = 0;
};

MakeEncoder efficientnet(const EfficientNetSpec& spec);

enum class PvtKind {
  v1,
  v2,   ///< overlapping patches and depthwise filters, in place of tables of positions
  mit,  ///< v2 with narrower feed-forward layers
};

struct PvtSpec {
  PvtKind kind;
  std::array<int, 4> depths;
  int head_width = 64;
};

MakeEncoder pvt(const PvtSpec& spec);

}  // namespace kerf
