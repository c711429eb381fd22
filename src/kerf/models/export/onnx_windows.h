// What kernels::cut_windows and blend_windows do, for images whose size only the graph knows.
#pragma once

#include "kerf/models/export/onnx_maps.h"

namespace kerf {

class OnnxWindows {
 public:
  OnnxWindows(OnnxMaps& graph, OnnxMap images, Size window);

  /// All windows of all images, as one batch.
  OnnxMap cut() const;
  /// From a result for each window, to one for each image.
  OnnxMap blend(const OnnxMap& windows) const;

 private:
  using Value = OnnxGraph::Value;

  /// A WindowAxis, in i64.
  struct Axis {
    Value length;   ///< a scalar
    Value window;   ///< likewise
    Value offsets;  ///< [window]: 0, 1, 2...
    Value places;   ///< [count, window]: where each pixel of each window lies in the image
  };

  Axis axis(int index, int window) const;
  /// f32 [length, count * window]: the say of each window's pixels in each pixel of the image.
  Value fade_weights(const Axis& axis) const;
  Value scalar(int value) const;
  Value as_column(const Value& row) const;
  Value joined(std::vector<Value> parts) const;

  OnnxMaps* graph_;
  OnnxMap images_;
  Axis rows_;
  Axis columns_;
};

}  // namespace kerf
