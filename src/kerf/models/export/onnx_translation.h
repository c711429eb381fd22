// Says in ONNX what each step of a trace does.
#pragma once

#include <map>

#include "kerf/autograd/trace.h"
#include "kerf/models/export/onnx_maps.h"
#include "kerf/nn/store.h"

namespace kerf {

class OnnxTranslation {
 public:
  /// `input` is what the traced network was given, and `map` stands for it in `graph`.
  OnnxTranslation(OnnxMaps& graph, const nn::ParameterStore& parameters, const Tensor& input, OnnxMap map);

  /// An Error if the step has no counterpart, or would tie the graph to one size of image.
  void add(const Trace::Step& step);
  /// For the input, or the result of a step that has been added.
  const OnnxMap& map_of(const Tensor& tensor) const { return map_at(tensor.bytes()); }

 private:
  using Step = Trace::Step;
  using Value = OnnxGraph::Value;

  // A rule for each operation, under its name.
  OnnxMap activate(const Step& step);
  OnnxMap add_maps(const Step& step);
  OnnxMap add_positions(const Step& step);
  OnnxMap attention(const Step& step);
  OnnxMap average_pool(const Step& step);
  OnnxMap batch_norm(const Step& step);
  OnnxMap conv2d(const Step& step);
  OnnxMap depthwise_conv2d(const Step& step);
  OnnxMap layer_norm(const Step& step);
  OnnxMap max_pool(const Step& step);
  OnnxMap pixel_shuffle(const Step& step);
  OnnxMap place(const Step& step);
  OnnxMap reflect_to_multiple(const Step& step);
  OnnxMap resize_concat(const Step& step);
  OnnxMap scale_channels(const Step& step);
  OnnxMap transposed_conv2d(const Step& step);

  OnnxMap convolve(const Step& step, int groups);
  const OnnxMap& map_at(const std::byte* address) const;
  /// A map that is an operation's first input, with as many channels as its parameters expect.
  OnnxMap input_of(const Step& step, int64_t channels);
  const nn::Parameter& parameter_of(const Tensor& tensor) const;
  /// In PyTorch's layout, which is ONNX's too. Empty for an absent tensor.
  Value constant_of(const Tensor& tensor);
  Value size_of(const MapSize& size);

  OnnxMaps* graph_;
  const nn::ParameterStore* parameters_;
  std::map<const std::byte*, OnnxMap> maps_;
};

}  // namespace kerf
