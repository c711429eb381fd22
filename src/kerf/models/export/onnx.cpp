// Traces a forward pass, and puts around it what Model::logits and prediction do to the image and the logits.
#include "kerf/base/error.h"
#include "kerf/models/export/export.h"
#include "kerf/models/export/onnx_translation.h"
#include "kerf/models/export/onnx_windows.h"

namespace kerf {
namespace {

/// Any would do that every network takes.
constexpr Size kTracedSize{64, 64};

OnnxMap network_input(OnnxMaps& graph, const OnnxMap& image, const ModelSpec& spec) {
  const auto per_channel = [&](const std::string& name, const std::vector<double>& values) {
    const std::vector<float> floats(values.begin(), values.end());
    return graph.constant(name, Tensor::from(floats, {1, spec.channels(), 1, 1}));
  };
  const OnnxMap x = graph.stretch(image, spec.size ? graph.integers({spec.size->height, spec.size->width})
                                                   : graph.ceil_divide(image.size, spec.shrink));
  const auto centred = graph.node("Sub", {x.nchw, per_channel("image_mean", spec.normalization.mean)});
  const auto scaled = graph.node("Div", {centred, per_channel("image_deviation", spec.normalization.deviation)});
  return graph.from_nchw(scaled, x.channels, x.size);
}

OnnxMap network_output(OnnxMaps& graph, const OnnxMap& normalized, const Model& model) {
  const Tensor input = model.new_input(1, kTracedSize);
  input.fill_bytes(0);
  model.parameters().mode().is_training = false;
  const Trace trace;
  const Var logits = model.network()(input).main.resized();

  OnnxTranslation translation(graph, model.parameters(), input, normalized);
  for (const Trace::Step& step : trace.steps()) translation.add(step);
  return graph.with_channels(translation.map_of(logits.value()), model.spec().class_count());
}

OnnxMap output_by_windows(OnnxMaps& graph, const OnnxMap& normalized, const Model& model) {
  if (!model.spec().window) return network_output(graph, normalized, model);
  const OnnxWindows windows(graph, normalized, *model.spec().window);
  return windows.blend(network_output(graph, windows.cut(), model));
}

}  // namespace

std::string to_onnx(const Model& model) {
  const ModelSpec& spec = model.spec();
  OnnxMaps graph;
  try {
    const OnnxMap image = graph.from_nchw(OnnxGraph::kInput, spec.channels());
    const OnnxMap logits = output_by_windows(graph, network_input(graph, image, spec), model);
    graph.finish(graph.resize(logits, image.size, Interpolation::bilinear).nchw);
  } catch (const Error& error) {
    fail("cannot export {}: {}", spec.architecture, error.what());
  }
  return encode_onnx(graph, exported_spec(spec));
}

}  // namespace kerf
