#include "kerf/models/export/onnx_translation.h"

#include <algorithm>
#include <cmath>
#include <numbers>

#include "kerf/autograd/map_ops.h"
#include "kerf/autograd/ops.h"
#include "kerf/base/error.h"
#include "kerf/base/settings.h"
#include "kerf/nn/parameter_at.h"

namespace kerf {
namespace {

using OnnxIntegers = OnnxGraph::Integers;

template <class T>
const T& attributes_of(const Trace::Step& step) {
  return std::any_cast<const T&>(step.operation.attributes);
}

// An operation on single elements works in the layout of its first input, which saves two transposes.
const OnnxGraph::Value& in_layout_of(const OnnxMap& first, const OnnxMap& x) {
  return first.is_computed_as_nhwc ? x.nhwc : x.nchw;
}

OnnxMap map_like(OnnxMaps& graph, const OnnxMap& first, const OnnxGraph::Value& value) {
  return first.is_computed_as_nhwc ? graph.from_nhwc(value, first.channels, first.size)
                                   : graph.from_nchw(value, first.channels, first.size);
}

OnnxGraph::Value activated(OnnxGraph& graph, const OnnxGraph::Value& x, Activation activation) {
  switch (activation) {
    case Activation::none:
      break;
    case Activation::relu:
      return graph.node("Relu", {x});
    case Activation::silu:
      return graph.node("Mul", {x, graph.node("Sigmoid", {x})});
    case Activation::gelu: {
      const auto erf = graph.node("Erf", {graph.node("Div", {x, graph.number(std::numbers::sqrt2_v<float>)})});
      return graph.node("Mul", {graph.node("Mul", {x, graph.node("Add", {erf, graph.number(1)})}), graph.number(0.5f)});
    }
    case Activation::hardswish:
      return graph.node("HardSwish", {x});
    case Activation::sigmoid:
      return graph.node("Sigmoid", {x});
  }
  return x;
}

OnnxMap sum_of(OnnxMaps& graph, const OnnxMap& a, const OnnxMap& b) {
  const OnnxMap first = graph.with_channels(a, std::max(a.channels, b.channels));
  const OnnxMap second = graph.with_channels(b, first.channels);
  return map_like(graph, first, graph.node("Add", {in_layout_of(first, first), in_layout_of(first, second)}));
}

}  // namespace

OnnxTranslation::OnnxTranslation(OnnxMaps& graph, const nn::ParameterStore& parameters, const Tensor& input,
                                 OnnxMap map)
    : graph_(&graph), parameters_(&parameters), maps_{{input.bytes(), std::move(map)}} {}

void OnnxTranslation::add(const Step& step) {
  using Self = OnnxTranslation;
  static const std::map<std::string_view, OnnxMap (Self::*)(const Step&)> rules{
      {"activate", &Self::activate},
      {"add", &Self::add_maps},
      {"add_positions", &Self::add_positions},
      {"attention", &Self::attention},
      {"average_pool", &Self::average_pool},
      {"batch_norm", &Self::batch_norm},
      {"conv2d", &Self::conv2d},
      {"depthwise_conv2d", &Self::depthwise_conv2d},
      {"layer_norm", &Self::layer_norm},
      {"max_pool", &Self::max_pool},
      {"pixel_shuffle", &Self::pixel_shuffle},
      {"place", &Self::place},
      {"reflect_to_multiple", &Self::reflect_to_multiple},
      {"resize_concat", &Self::resize_concat},
      {"scale_channels", &Self::scale_channels},
      {"transposed_conv2d", &Self::transposed_conv2d},
  };
  const auto rule = rules.find(step.operation.name);
  require(rule != rules.end(), "kerf cannot say its operation {} in ONNX. Export it as safetensors",
          step.operation.name);
  maps_[step.result.bytes()] = (this->*rule->second)(step);
}

OnnxMap OnnxTranslation::activate(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  return map_like(*graph_, x, activated(*graph_, in_layout_of(x, x), attributes_of<Activation>(step)));
}

OnnxMap OnnxTranslation::add_maps(const Step& step) {
  OnnxMap b = map_of(step.inputs[1]);
  if (const float factor = attributes_of<float>(step); factor != 1) {
    b = map_like(*graph_, b, graph_->node("Mul", {in_layout_of(b, b), graph_->number(factor)}));
  }
  return sum_of(*graph_, map_of(step.inputs[0]), b);
}

OnnxMap OnnxTranslation::add_positions(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const Tensor grid = attributes_of<Tensor>(step).to(Device::cpu);
  const OnnxMap table = graph_->from_nhwc(graph_->constant(parameter_of(step.inputs[1]).name(), grid), grid.nhwc().c);
  return sum_of(*graph_, x, graph_->resize(table, x.size, Interpolation::bilinear));
}

OnnxMap OnnxTranslation::attention(const Step& step) {
  const OnnxMap& q = map_of(step.inputs[0]);
  const int heads = attributes_of<int>(step);
  const int width = q.channels / heads;
  const auto half_of_kv = [&](int first) {
    return graph_->node("Slice", {map_of(step.inputs[1]).nhwc, graph_->integers({first}),
                                  graph_->integers({first + q.channels}), graph_->integers({3})});
  };
  // `order` counts in [batch, tokens, heads, width].
  const auto by_head = [&](const Value& map, const OnnxIntegers& order) {
    const Value tokens = graph_->node("Reshape", {map, graph_->integers({0, -1, heads, width})});
    return graph_->node("Transpose", {tokens}, {{"perm", order}});
  };
  const Value queries = graph_->node("Mul", {q.nhwc, graph_->number(1 / std::sqrt(static_cast<float>(width)))});
  const Value scores = graph_->node("MatMul", {by_head(queries, {0, 2, 1, 3}), by_head(half_of_kv(0), {0, 2, 3, 1})});
  const Value mixed =
      graph_->node("MatMul", {graph_->node("Softmax", {scores}), by_head(half_of_kv(q.channels), {0, 2, 1, 3})});
  const Value tokens = graph_->node("Transpose", {mixed}, {{"perm", OnnxIntegers{0, 2, 1, 3}}});
  return graph_->from_nhwc(graph_->node("Reshape", {tokens, graph_->node("Shape", {q.nhwc})}), q.channels, q.size);
}

OnnxMap OnnxTranslation::average_pool(const Step& step) {
  return graph_->average_pool(map_of(step.inputs[0]), attributes_of<int>(step));
}

OnnxMap OnnxTranslation::batch_norm(const Step& step) {
  const auto& args = attributes_of<kernels::BatchNormArgs>(step);
  const OnnxMap x = input_of(step, parameter_of(args.gamma).spec().shape[0]);
  const Value normalized = graph_->node("BatchNormalization",
                                        {x.nchw, constant_of(args.gamma), constant_of(args.beta),
                                         constant_of(args.running_mean), constant_of(args.running_variance)},
                                        {{"epsilon", args.epsilon}});
  OnnxMap y = graph_->from_nchw(normalized, x.channels, x.size);
  if (args.residual) y = sum_of(*graph_, y, map_of(args.residual));
  return map_like(*graph_, y, activated(*graph_, y.nchw, args.activation));
}

OnnxMap OnnxTranslation::conv2d(const Step& step) {
  const Shape& weights = parameter_of(step.inputs[1]).spec().shape;
  if (weights.rank() == 4) return convolve(step, 1);

  const OnnxMap x = input_of(step, weights[1]);
  const Value matrix = graph_->node("Transpose", {constant_of(step.inputs[1])}, {{"perm", OnnxIntegers{1, 0}}});
  Value y = graph_->node("MatMul", {x.nhwc, matrix});
  if (step.inputs[2]) y = graph_->node("Add", {y, constant_of(step.inputs[2])});
  return graph_->from_nhwc(y, weights[0], x.size);
}

OnnxMap OnnxTranslation::depthwise_conv2d(const Step& step) {
  return convolve(step, parameter_of(step.inputs[1]).spec().shape[0]);
}

OnnxMap OnnxTranslation::layer_norm(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const Value y = graph_->node("LayerNormalization", {x.nhwc, constant_of(step.inputs[1]), constant_of(step.inputs[2])},
                               {{"epsilon", attributes_of<float>(step)}});
  return graph_->from_nhwc(y, x.channels, x.size);
}

OnnxMap OnnxTranslation::max_pool(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const auto& window = attributes_of<PoolWindow>(step);
  const Value y = graph_->node("MaxPool", {x.nchw},
                               {{"kernel_shape", OnnxIntegers(2, window.size)},
                                {"strides", OnnxIntegers(2, window.stride)},
                                {"pads", OnnxIntegers(4, window.pad)},
                                {"ceil_mode", window.rounds_up ? 1 : 0}});
  return graph_->from_nchw(y, x.channels);
}

OnnxMap OnnxTranslation::pixel_shuffle(const Step& step) {
  const OnnxMap x = input_of(step, round_up(map_of(step.inputs[0]).channels, 4));
  return graph_->from_nchw(graph_->node("DepthToSpace", {x.nchw}, {{"blocksize", 2}, {"mode", "CRD"}}), x.channels / 4);
}

OnnxMap OnnxTranslation::place(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const auto& frame = attributes_of<Frame>(step);
  const bool keeps_channels = frame.channels == step.inputs[0].nhwc().c && frame.placement.channel == 0;
  return graph_->place(x, size_of(frame.size), keeps_channels ? x.channels : frame.channels, frame.placement);
}

OnnxMap OnnxTranslation::reflect_to_multiple(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const int multiple = attributes_of<int>(step);
  const Value size = graph_->node("Mul", {graph_->ceil_divide(x.size, multiple), graph_->integers({multiple})});
  const Value growth = graph_->node("Sub", {size, x.size});
  const Value pads = graph_->node("Concat", {graph_->integers({0, 0, 0, 0, 0, 0}), growth}, {{"axis", 0}});
  return graph_->from_nchw(graph_->node("Pad", {x.nchw, pads}, {{"mode", "reflect"}}), x.channels, size);
}

OnnxMap OnnxTranslation::resize_concat(const Step& step) {
  const auto& options = attributes_of<ResizeOptions>(step);
  const Value size = size_of(options.size);
  if (step.inputs.size() == 1) return graph_->resize(map_of(step.inputs[0]), size, options.interpolation);

  std::vector<Value> parts;
  int channels = 0;
  for (const Tensor& input : step.inputs) {
    OnnxMap part = graph_->resize(map_of(input), size, options.interpolation);
    // The next map starts after this one's padding.
    if (&input != &step.inputs.back()) part = graph_->with_channels(part, input.nhwc().c);
    parts.push_back(part.nchw);
    channels += part.channels;
  }
  return graph_->from_nchw(graph_->node("Concat", parts, {{"axis", 1}}), channels, size);
}

OnnxMap OnnxTranslation::scale_channels(const Step& step) {
  const OnnxMap& x = map_of(step.inputs[0]);
  const OnnxMap factors = graph_->with_channels(map_of(step.inputs[1]), x.channels);
  return map_like(*graph_, x, graph_->node("Mul", {in_layout_of(x, x), in_layout_of(x, factors)}));
}

OnnxMap OnnxTranslation::transposed_conv2d(const Step& step) {
  const Shape& weights = parameter_of(step.inputs[1]).spec().shape;
  const Value y = graph_->node(
      "ConvTranspose", {input_of(step, weights[0]).nchw, constant_of(step.inputs[1]), constant_of(step.inputs[2])},
      {{"kernel_shape", OnnxIntegers{weights[2], weights[3]}}, {"strides", OnnxIntegers{weights[2], weights[3]}}});
  return graph_->from_nchw(y, weights[1]);
}

OnnxMap OnnxTranslation::convolve(const Step& step, int groups) {
  const auto& options = attributes_of<ConvOptions>(step);
  const Shape& weights = parameter_of(step.inputs[1]).spec().shape;
  const OnnxMap x = input_of(step, weights[1] * groups);
  std::vector inputs{x.nchw, constant_of(step.inputs[1])};
  if (step.inputs[2]) inputs.push_back(constant_of(step.inputs[2]));
  const int far_pad = options.pad + options.extra_pad;
  const Value y = graph_->node("Conv", inputs,
                               {{"kernel_shape", OnnxIntegers{weights[2], weights[3]}},
                                {"strides", OnnxIntegers(2, options.stride)},
                                {"dilations", OnnxIntegers(2, options.dilation)},
                                {"pads", OnnxIntegers{options.pad, options.pad, far_pad, far_pad}},
                                {"group", groups}});
  const bool keeps_size = options.stride == 1 && step.result.nhwc().size() == step.inputs[0].nhwc().size();
  return graph_->from_nchw(y, weights[0], keeps_size ? x.size : Value());
}

const OnnxMap& OnnxTranslation::map_at(const std::byte* address) const {
  const auto found = maps_.find(address);
  require(found != maps_.end(), "it uses a map that no recorded operation made from the image");
  return found->second;
}

OnnxMap OnnxTranslation::input_of(const Step& step, int64_t channels) {
  return graph_->with_channels(map_of(step.inputs[0]), channels);
}

const nn::Parameter& OnnxTranslation::parameter_of(const Tensor& tensor) const {
  const nn::Parameter* found = nn::parameter_at(*parameters_, tensor.bytes());
  require(found != nullptr, "it uses weights that are not among its parameters");
  return *found;
}

OnnxGraph::Value OnnxTranslation::constant_of(const Tensor& tensor) {
  if (!tensor) return {};
  const nn::Parameter& parameter = parameter_of(tensor);
  return graph_->constant(parameter.name(), parameter.values());
}

OnnxGraph::Value OnnxTranslation::size_of(const MapSize& size) {
  require(size.origin != nullptr,
          "it builds the size {} from numbers, so the file would fit images of one size only. Derive that from "
          "Var::size()",
          to_text(size));
  Value sides = map_at(size.origin).size;
  if (size.divisor > 1) sides = graph_->node("Div", {sides, graph_->integers({size.divisor})});
  if (size.least > 1) sides = graph_->node("Max", {sides, graph_->integers({size.least})});
  return sides;
}

}  // namespace kerf
