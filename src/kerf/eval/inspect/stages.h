// A network's stages, told by the names of its layers and the sizes of their maps.
#pragma once

#include <string>
#include <vector>

#include "kerf/eval/inspect/traced_pass.h"
#include "kerf/eval/inspect/window.h"

namespace kerf {

struct StageResult {
  std::string name;
  Tensor map;        ///< as the network holds it
  int channels = 0;  ///< without the padding
};

/// In the order in which they run. A stage is the layers whose names share their first two parts, such as
/// "encoder.layer1"; or three, where those are a list that spans many sizes, such as "decoder.blocks". Of neighbours
/// with the same first part and results of one shape, the last stands for all. Layers on pooled maps are left out.
std::vector<StageResult> stage_results(const TracedPass& pass);

/// What is shown of a stage. The pictures have the map's size.
struct StagePictures {
  struct Channel {
    int index = 0;
    Tensor shares;  ///< f32 [h, w, 1]: from 0 at the channel's lowest value to 1 at its highest
  };

  std::string name;
  Nhwc shape;
  Tensor colors;                  ///< see principal_colors()
  std::vector<Channel> channels;  ///< the few that stand highest at the pixel, in deviations above their mean
};

/// `pixel` lies in a window of `size`.
StagePictures draw_stage(const StageResult& stage, RowColumn pixel, Size size);

}  // namespace kerf
