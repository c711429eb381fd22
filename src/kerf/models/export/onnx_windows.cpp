#include "kerf/models/export/onnx_windows.h"

#include "kerf/kernels/resample/window_grid.h"

namespace kerf {

OnnxWindows::OnnxWindows(OnnxMaps& graph, OnnxMap images, Size window)
    : graph_(&graph), images_(std::move(images)), rows_(axis(0, window.height)), columns_(axis(1, window.width)) {}

OnnxMap OnnxWindows::cut() const {
  OnnxMaps& graph = *graph_;
  const Value bands = graph.node("Gather", {images_.nchw, rows_.places}, {{"axis", 2}});
  const Value cells = graph.node("Gather", {bands, columns_.places}, {{"axis", 4}});  // [N, C, rows, h, columns, w]
  const Value windows = graph.node("Transpose", {cells}, {{"perm", OnnxGraph::Integers{0, 2, 4, 1, 3, 5}}});
  const Value size = joined({graph.node("Shape", {rows_.offsets}), graph.node("Shape", {columns_.offsets})});
  const Value batch = graph.node("Reshape", {windows, joined({graph.integers({-1, images_.channels}), size})});
  return graph.from_nchw(batch, images_.channels, size);
}

OnnxMap OnnxWindows::blend(const OnnxMap& windows) const {
  OnnxMaps& graph = *graph_;
  const auto count = [&](const Axis& axis) { return graph.node("Shape", {axis.places}, {{"end", 1}}); };
  const auto pixels = [&](const Axis& axis) {
    return graph.node("Mul", {count(axis), graph.node("Shape", {axis.offsets})});
  };
  const Value grid_shape =
      joined({graph.integers({-1}), count(rows_), count(columns_), graph.integers({windows.channels}), windows.size});
  const Value grid = graph.node("Reshape", {windows.nchw, grid_shape});
  const Value cells = graph.node("Transpose", {grid}, {{"perm", OnnxGraph::Integers{0, 3, 1, 4, 2, 5}}});
  const Value side_by_side =
      graph.node("Reshape", {cells, joined({graph.integers({-1, windows.channels}), pixels(rows_), pixels(columns_)})});
  const Value means = graph.weighted_means(side_by_side, fade_weights(rows_), fade_weights(columns_));
  return graph.from_nchw(means, windows.channels, images_.size);
}

OnnxWindows::Axis OnnxWindows::axis(int index, int window) const {
  OnnxMaps& graph = *graph_;
  Axis axis{.length = graph.node("Gather", {images_.size, scalar(index)})};
  const Value excess = graph.node("Sub", {axis.length, scalar(window)});
  const Value is_cut = graph.node("Greater", {excess, scalar(WindowAxis::most_excess(window))});
  axis.window = graph.node("Where", {is_cut, scalar(window), axis.length});
  axis.offsets = graph.node("Range", {scalar(0), axis.window, scalar(1)});

  const Value step = scalar(WindowAxis{.window = window}.step());
  const Value last = graph.node("Sub", {axis.length, axis.window});
  const Value steps = graph.node("Range", {scalar(0), graph.node("Add", {last, step}), step});
  axis.places = graph.node("Add", {as_column(graph.node("Min", {steps, last})), axis.offsets});
  return axis;
}

OnnxGraph::Value OnnxWindows::fade_weights(const Axis& axis) const {
  OnnxMaps& graph = *graph_;
  const Value from_start = graph.node("Add", {axis.offsets, scalar(1)});
  const Value distance =
      graph.to_float(graph.node("Min", {from_start, graph.node("Sub", {axis.window, axis.offsets})}));
  const Value pixels = as_column(as_column(graph.node("Range", {scalar(0), axis.length, scalar(1)})));
  const Value is_there = graph.to_float(graph.node("Equal", {pixels, axis.places}));  // [length, count, window]
  return graph.node("Flatten", {graph.node("Mul", {is_there, graph.node("Mul", {distance, distance})})});
}

OnnxGraph::Value OnnxWindows::scalar(int value) const {
  return graph_->constant(fmt::format("integer_{}", value), Tensor::from(std::vector<int64_t>{value}, Shape()));
}

OnnxGraph::Value OnnxWindows::as_column(const Value& row) const {
  return graph_->node("Unsqueeze", {row, graph_->integers({1})});
}

OnnxGraph::Value OnnxWindows::joined(std::vector<Value> parts) const {
  return graph_->node("Concat", std::move(parts), {{"axis", 0}});
}

}  // namespace kerf
