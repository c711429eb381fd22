// An ONNX graph as plain data. Only onnx_file.cpp knows protobuf.
#pragma once

#include <map>
#include <string>
#include <variant>
#include <vector>

#include "kerf/models/model_spec.h"
#include "kerf/tensor/safetensors.h"

namespace kerf {

class OnnxGraph {
 public:
  /// The first with LayerNormalization.
  static constexpr int kOpset = 17;
  static constexpr const char* kInput = "image";
  static constexpr const char* kOutput = "logits";

  /// The name of a tensor. An empty one leaves an optional input out.
  using Value = std::string;
  using Integers = std::vector<int64_t>;
  using Attributes = std::map<std::string, std::variant<int64_t, float, std::string, Integers>>;

  struct Node {
    std::string type;
    std::vector<Value> inputs;
    Attributes attributes;
    Value output;
  };

  Value node(std::string type, std::vector<Value> inputs, Attributes attributes = {});
  /// Of f32 or i64, on the CPU.
  Value constant(const std::string& name, const Tensor& values);
  Value integers(const Integers& values);
  /// A scalar.
  Value number(float value);

  /// Makes `result` the output, and drops all that it does not depend on.
  void finish(const Value& result);

  const std::vector<Node>& nodes() const { return nodes_; }
  const NamedTensors& constants() const { return constants_; }

 private:
  std::vector<Node> nodes_;
  NamedTensors constants_;
};

/// Whether this build has ONNX's library.
bool can_write_onnx();

/// The bytes of an .onnx file, with `spec` as its metadata.
std::string encode_onnx(const OnnxGraph& graph, const ModelSpec& spec);

}  // namespace kerf
