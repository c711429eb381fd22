#include "kerf/models/export/onnx_maps.h"

namespace kerf {

OnnxMap OnnxMaps::from_nchw(const Value& value, int channels, const Value& size) {
  return {.nchw = value,
          .nhwc = node("Transpose", {value}, {{"perm", Integers{0, 2, 3, 1}}}),
          .size = size.empty() ? node("Shape", {value}, {{"start", 2}}) : size,
          .channels = channels};
}

OnnxMap OnnxMaps::from_nhwc(const Value& value, int channels, const Value& size) {
  return {.nchw = node("Transpose", {value}, {{"perm", Integers{0, 3, 1, 2}}}),
          .nhwc = value,
          .is_computed_as_nhwc = true,
          .size = size.empty() ? node("Shape", {value}, {{"start", 1}, {"end", 3}}) : size,
          .channels = channels};
}

OnnxMap OnnxMaps::resize(const OnnxMap& x, const Value& size, Interpolation interpolation) {
  if (size == x.size) return x;
  Attributes how{{"mode", "linear"}, {"coordinate_transformation_mode", "half_pixel"}};
  if (interpolation == Interpolation::bilinear_corners) how["coordinate_transformation_mode"] = "align_corners";
  if (interpolation == Interpolation::nearest) {
    how = {{"mode", "nearest"}, {"coordinate_transformation_mode", "asymmetric"}, {"nearest_mode", "floor"}};
  }
  const Value shape = node("Concat", {node("Shape", {x.nchw}, {{"end", 2}}), size}, {{"axis", 0}});
  return from_nchw(node("Resize", {x.nchw, "", "", shape}, how), x.channels, size);
}

// ONNX's AveragePool needs a fixed window, and these bins grow with the image.
OnnxMap OnnxMaps::average_pool(const OnnxMap& x, int bins) {
  const Value size = integers({bins, bins});
  if (bins == 1) return from_nchw(node("GlobalAveragePool", {x.nchw}), x.channels, size);
  return blend(x, size, &OnnxMaps::weigh_bins);
}

OnnxMap OnnxMaps::place(const OnnxMap& x, const Value& size, int channels, Placement placement) {
  if (size == x.size && channels == x.channels && placement == Placement{}) return x;
  const Value growth = size == x.size ? integers({0, 0}) : node("Sub", {size, x.size});
  const Value before = integers({0, placement.channel, placement.y, placement.x});
  const Value in_all = node("Concat", {integers({0, channels - x.channels}), growth}, {{"axis", 0}});
  const Value pads = node("Concat", {before, node("Sub", {in_all, before})}, {{"axis", 0}});  // negative ones cut
  return from_nchw(node("Pad", {x.nchw, pads}), channels, size);
}

// ONNX's Resize can smooth only from opset 18 on.
OnnxMap OnnxMaps::stretch(const OnnxMap& x, const Value& size) {
  return size == x.size ? x : blend(x, size, &OnnxMaps::weigh_tents);
}

OnnxGraph::Value OnnxMaps::ceil_divide(const Value& size, int divisor) {
  if (divisor == 1) return size;
  return node("Div", {node("Add", {size, integers({divisor - 1})}), integers({divisor})});
}

// A pixel lies in each bin that it overlaps. Stretched to inputs * outputs, both have whole bounds.
OnnxGraph::Value OnnxMaps::weigh_bins(const Axis& axis) {
  const Value pixel_start = node("Mul", {axis.input, axis.outputs});
  const Value pixel_end = node("Add", {pixel_start, axis.outputs});
  const Value bin_start = node("Mul", {axis.output, axis.inputs});
  const Value bin_end = node("Add", {bin_start, axis.inputs});
  return to_float(node("And", {node("Less", {pixel_start, bin_end}), node("Less", {bin_start, pixel_end})}));
}

OnnxGraph::Value OnnxMaps::weigh_tents(const Axis& axis) {
  const Value step = node("Div", {axis.inputs, axis.outputs});
  const Value reach = node("Max", {step, number(1)});
  const Value centre = node("Mul", {node("Add", {axis.output, number(0.5f)}), step});
  const Value offset = node("Sub", {node("Add", {axis.input, number(0.5f)}), centre});
  return node("Relu", {node("Sub", {reach, node("Abs", {offset})})});
}

OnnxMap OnnxMaps::blend(const OnnxMap& x, const Value& size, Weigh weigh) {
  const auto matrix = [&](int index) {
    const auto side = [&](const Value& sides) {
      return to_float(node("Squeeze", {node("Gather", {sides, integers({index})}), integers({0})}));
    };
    Axis axis{.inputs = side(x.size), .outputs = side(size)};
    axis.input = node("Range", {number(0), axis.inputs, number(1)});
    axis.output = node("Unsqueeze", {node("Range", {number(0), axis.outputs, number(1)}), integers({1})});
    return (this->*weigh)(axis);
  };
  const Value row_weights = matrix(0);
  return from_nchw(weighted_means(x.nchw, row_weights, matrix(1)), x.channels, size);
}

OnnxGraph::Value OnnxMaps::weighted_means(const Value& nchw, const Value& row_weights, const Value& column_weights) {
  const auto shares = [&](const Value& weights) {
    return node("Div", {weights, node("ReduceSum", {weights, integers({1})})});
  };
  const Value rows = node("MatMul", {shares(row_weights), nchw});
  return node("MatMul", {rows, node("Transpose", {shares(column_weights)}, {{"perm", Integers{1, 0}}})});
}

OnnxGraph::Value OnnxMaps::to_float(const Value& value) {
  constexpr int kFloatType = 1;
  return node("Cast", {value}, {{"to", kFloatType}});
}

}  // namespace kerf
