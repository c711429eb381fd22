#include "kerf/train/planning/model_profile.h"

#include <algorithm>
#include <cmath>

#include "kerf/autograd/trace.h"
#include "kerf/kernels/norm/batch_norm.h"
#include "kerf/models/model.h"
#include "kerf/nn/parameter_at.h"

namespace kerf {
namespace {

constexpr Size kTracedSize{64, 64};
constexpr double kWorkPerActivation = 20;
constexpr double kWorkPerUpdate = 40;
// The weight, its gradient, two moments, the best weight so far, and a bf16 copy.
constexpr double kBytesPerParameter = 5 * 4 + 2;
// For gradients, workspaces, and the pool's free blocks.
constexpr double kMemoryPerActivation = 2;

double multiply_adds_of(const Trace::Step& step) {
  const std::string_view name = step.operation.name;
  if (!name.ends_with("conv2d")) return 0;
  const Tensor& weighted = name == "transposed_conv2d" ? step.inputs[0] : step.result;
  return static_cast<double>(weighted.nhwc().pixels() * step.inputs[1].numel());
}

std::optional<std::string> last_bias(const Model& model, const std::vector<Trace::Step>& steps) {
  const auto is_convolution = [](const Trace::Step& step) { return step.operation.name == "conv2d"; };
  const Tensor& bias = std::find_if(steps.rbegin(), steps.rend(), is_convolution)->inputs[2];
  const nn::Parameter* const parameter = bias ? nn::parameter_at(model.parameters(), bias.bytes()) : nullptr;
  if (parameter == nullptr || parameter->spec().shape[0] != model.spec().class_count()) return std::nullopt;
  return parameter->name();
}

}  // namespace

double ModelProfile::inference_work(double pixels) const {
  return pixels * (multiply_adds + kWorkPerActivation * activations);
}

double ModelProfile::step_work(double pixels) const {
  return kForwardPassesPerStep * inference_work(pixels) + kWorkPerUpdate * parameters;
}

double ModelProfile::pixels_within(double bytes, DType dtype) const {
  return (bytes - kBytesPerParameter * parameters) / (kMemoryPerActivation * activations * size_of(dtype));
}

ModelProfile profile_of(const ModelSpec& spec) {
  const Model model(spec, {.device = Device::cpu, .dtype = DType::f32});
  const Tensor input = model.new_input(1, kTracedSize);
  input.fill_bytes(0);
  Trace trace;
  model.network()(input);

  ModelProfile profile{.parameters = static_cast<double>(model.parameters().count()),
                       .classifier_bias = last_bias(model, trace.steps())};
  for (const Trace::Step& step : trace.steps()) {
    profile.multiply_adds += multiply_adds_of(step) / kTracedSize.area();
    profile.activations += static_cast<double>(step.result.numel()) / kTracedSize.area();
    profile.has_attention |= step.operation.name == "attention";
    profile.has_global_pooling |= step.operation.name == "average_pool";
    if (const auto* norm = std::any_cast<kernels::BatchNormArgs>(&step.operation.attributes)) {
      profile.statistics_lag = std::max(profile.statistics_lag, std::round(1.0 / norm->momentum));
    }
  }
  return profile;
}

}  // namespace kerf
