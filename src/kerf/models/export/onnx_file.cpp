#include "kerf/base/error.h"
#include "kerf/base/version.h"
#include "kerf/models/export/onnx_graph.h"

#ifdef KERF_ONNX

#include <onnx/onnx_pb.h>

namespace kerf {
namespace {

constexpr int kIrVersion = 8;  // the oldest that has the opset, so that older runtimes read the file

struct SetAttribute {
  onnx::AttributeProto* attribute;

  void operator()(int64_t value) const {
    attribute->set_type(onnx::AttributeProto::INT);
    attribute->set_i(value);
  }
  void operator()(float value) const {
    attribute->set_type(onnx::AttributeProto::FLOAT);
    attribute->set_f(value);
  }
  void operator()(const std::string& value) const {
    attribute->set_type(onnx::AttributeProto::STRING);
    attribute->set_s(value);
  }
  void operator()(const OnnxGraph::Integers& values) const {
    attribute->set_type(onnx::AttributeProto::INTS);
    for (const int64_t value : values) attribute->add_ints(value);
  }
};

void encode_node(const OnnxGraph::Node& node, onnx::NodeProto& proto) {
  proto.set_op_type(node.type);
  proto.set_name(node.output);
  proto.add_output(node.output);
  for (const OnnxGraph::Value& input : node.inputs) proto.add_input(input);
  for (const auto& [name, value] : node.attributes) {
    onnx::AttributeProto* attribute = proto.add_attribute();
    attribute->set_name(name);
    std::visit(SetAttribute{attribute}, value);
  }
}

void encode_constant(const std::string& name, const Tensor& values, onnx::TensorProto& proto) {
  proto.set_name(name);
  proto.set_data_type(values.dtype() == DType::i64 ? onnx::TensorProto::INT64 : onnx::TensorProto::FLOAT);
  for (const int64_t size : values.shape()) proto.add_dims(size);
  proto.set_raw_data(values.bytes(), values.byte_count());
}

void encode_batch_of_maps(const std::string& name, int channels, onnx::ValueInfoProto& proto) {
  proto.set_name(name);
  onnx::TypeProto::Tensor& type = *proto.mutable_type()->mutable_tensor_type();
  type.set_elem_type(onnx::TensorProto::FLOAT);
  onnx::TensorShapeProto& shape = *type.mutable_shape();
  shape.add_dim()->set_dim_param("batch");
  shape.add_dim()->set_dim_value(channels);
  shape.add_dim()->set_dim_param("height");
  shape.add_dim()->set_dim_param("width");
}

}  // namespace

bool can_write_onnx() { return true; }

std::string encode_onnx(const OnnxGraph& graph, const ModelSpec& spec) {
  onnx::ModelProto model;
  model.set_ir_version(kIrVersion);
  model.add_opset_import()->set_version(OnnxGraph::kOpset);
  model.set_producer_name("kerf");
  model.set_producer_version(std::string(kVersion));
  for (const auto& [key, value] : to_metadata(spec)) {
    if (key == "format") continue;  // that of a safetensors file's tensors
    onnx::StringStringEntryProto* entry = model.add_metadata_props();
    entry->set_key(key);
    entry->set_value(value);
  }

  onnx::GraphProto& proto = *model.mutable_graph();
  proto.set_name(fmt::format("{} on {}", spec.architecture, spec.encoder));
  encode_batch_of_maps(OnnxGraph::kInput, spec.channels(), *proto.add_input());
  encode_batch_of_maps(OnnxGraph::kOutput, spec.class_count(), *proto.add_output());
  for (const OnnxGraph::Node& node : graph.nodes()) encode_node(node, *proto.add_node());
  for (const auto& [name, values] : graph.constants()) encode_constant(name, values, *proto.add_initializer());

  std::string bytes;
  require(model.SerializeToString(&bytes), "the model is too large for an ONNX file, which holds 2 GiB");
  return bytes;
}

}  // namespace kerf

#else

namespace kerf {

bool can_write_onnx() { return false; }

std::string encode_onnx(const OnnxGraph& /*graph*/, const ModelSpec& /*spec*/) {
  fail("this kerf was built without ONNX. Install libonnx-dev and libprotobuf-dev, and build it with KERF_ONNX on");
}

}  // namespace kerf

#endif
