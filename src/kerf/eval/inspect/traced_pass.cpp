#include "kerf/eval/inspect/traced_pass.h"

#include <cmath>

#include "kerf/base/error.h"
#include "kerf/eval/pictures.h"
#include "kerf/nn/parameter_at.h"
#include "kerf/tensor/labels.h"

namespace kerf {
namespace {

TracedStep with_its_layer(const Trace::Step& step, const nn::ParameterStore& parameters) {
  const int padded = step.result.nhwc().c;
  TracedStep traced{step, "", padded};
  for (const Tensor& input : step.inputs) {
    const nn::Parameter* parameter = nn::parameter_at(parameters, input.bytes());
    if (parameter == nullptr) continue;
    traced.layer = nn::layer_of(*parameter);
    const int64_t filters = parameter->spec().shape[0];
    if (round_up(filters, kChannelMultiple) == padded) traced.channels = filters;
  }
  return traced;
}

}  // namespace

TracedPass trace_pass(const Model& model, const Tensor& input) {
  model.parameters().mode().is_training = false;
  const Trace trace;
  const Var logits = model.network()(input).main.resized();
  TracedPass pass{.logits = as_one_image(logits.value(), model.spec().class_count())};
  for (const Trace::Step& step : trace.steps()) pass.steps.push_back(with_its_layer(step, model.parameters()));
  return pass;
}

std::string name_to_depth(std::string_view layer, int depth) {
  size_t end = 0;
  for (; end < layer.size(); ++end) {
    if (layer[end] == '.' && --depth == 0) break;
  }
  return std::string(layer.substr(0, end));
}

ChannelStatistics statistics_of(const Tensor& map) {
  const Nhwc shape = map.nhwc();
  ChannelStatistics statistics{std::vector<double>(shape.c), std::vector<double>(shape.c)};
  double* const mean = statistics.mean.data();
  double* const variance = statistics.variance.data();
  const double weight = 1.0 / shape.pixels();
  const float* const begin = map.data<float>();
  const float* const end = begin + shape.numel();
  for (const float* pixel = begin; pixel != end; pixel += shape.c) {
    for (int c = 0; c < shape.c; ++c) mean[c] += weight * pixel[c];
  }
  for (const float* pixel = begin; pixel != end; pixel += shape.c) {
    for (int c = 0; c < shape.c; ++c) variance[c] += weight * (pixel[c] - mean[c]) * (pixel[c] - mean[c]);
  }
  for (const double value : statistics.mean) {
    require(std::isfinite(value),
            "the model gives values that are not finite: its training diverged, or it is damaged");
  }
  return statistics;
}

}  // namespace kerf
