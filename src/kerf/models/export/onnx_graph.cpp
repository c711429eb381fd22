#include "kerf/models/export/onnx_graph.h"

#include <ranges>
#include <set>

#include <fmt/ranges.h>

namespace kerf {

OnnxGraph::Value OnnxGraph::node(std::string type, std::vector<Value> inputs, Attributes attributes) {
  Value output = fmt::format("{}_{}", type, nodes_.size());
  nodes_.push_back({std::move(type), std::move(inputs), std::move(attributes), output});
  return output;
}

OnnxGraph::Value OnnxGraph::constant(const std::string& name, const Tensor& values) {
  constants_.emplace(name, values);
  return name;
}

OnnxGraph::Value OnnxGraph::integers(const Integers& values) {
  return constant(fmt::format("integers_{}", fmt::join(values, "_")), Tensor::from(values));
}

OnnxGraph::Value OnnxGraph::number(float value) {
  return constant(fmt::format("number_{}", value), Tensor::from(std::vector{value}, Shape()));
}

void OnnxGraph::finish(const Value& result) {
  nodes_.push_back({.type = "Identity", .inputs = {result}, .output = kOutput});
  std::set<Value> needed{kOutput};
  for (const Node& node : std::views::reverse(nodes_)) {
    if (needed.contains(node.output)) needed.insert(node.inputs.begin(), node.inputs.end());
  }
  std::erase_if(nodes_, [&](const Node& node) { return !needed.contains(node.output); });
  std::erase_if(constants_, [&](const auto& named) { return !needed.contains(named.first); });
}

}  // namespace kerf
