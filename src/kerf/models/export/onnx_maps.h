// Feature maps in an ONNX graph, and all that changes their size. Sizes are tensors of the graph, so they stay free.
#pragma once

#include "kerf/kernels/resample/place.h"
#include "kerf/kernels/resample/resize.h"
#include "kerf/models/export/onnx_graph.h"

namespace kerf {

/// A map is offered in both layouts, and with its size. OnnxGraph::finish drops whatever nobody took.
struct OnnxMap {
  OnnxGraph::Value nchw;
  OnnxGraph::Value nhwc;
  bool is_computed_as_nhwc = false;  ///< and the other is its transpose
  OnnxGraph::Value size;             ///< i64 [height, width]. Maps that must have one size share it.
  int channels = 0;                  ///< without the padding to a multiple of 8
};

class OnnxMaps : public OnnxGraph {
 public:
  /// Without a `size`, the graph measures the map.
  OnnxMap from_nchw(const Value& value, int channels, const Value& size = {});
  OnnxMap from_nhwc(const Value& value, int channels, const Value& size = {});

  /// These three compute what the operations of the same names do.
  OnnxMap resize(const OnnxMap& x, const Value& size, Interpolation interpolation);
  OnnxMap average_pool(const OnnxMap& x, int bins);
  OnnxMap place(const OnnxMap& x, const Value& size, int channels, Placement placement);

  /// Cuts channels off, or adds some that are zero.
  OnnxMap with_channels(const OnnxMap& x, int channels) { return place(x, x.size, channels, {}); }
  /// Resizes an image as kernels::render_whole does: under a tent filter, which widens when it shrinks.
  OnnxMap stretch(const OnnxMap& x, const Value& size);
  /// Rounds up.
  Value ceil_divide(const Value& size, int divisor);
  /// Of NCHW maps, first along the columns and then along the rows. Each matrix of weights is [outputs, inputs].
  Value weighted_means(const Value& nchw, const Value& row_weights, const Value& column_weights);
  Value to_float(const Value& value);

 private:
  /// One axis of a change of size, in f32.
  struct Axis {
    Value inputs;   ///< how many, as a scalar
    Value outputs;  ///< likewise
    Value input;    ///< 0, 1, 2... as a row
    Value output;   ///< as a column
  };
  /// How much each input counts in each output, up to a factor.
  using Weigh = Value (OnnxMaps::*)(const Axis&);

  Value weigh_bins(const Axis& axis);
  Value weigh_tents(const Axis& axis);
  OnnxMap blend(const OnnxMap& x, const Value& size, Weigh weigh);
};

}  // namespace kerf
