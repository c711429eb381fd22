#include "kerf/train/profile/profile.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/base/require_free.h"
#include "kerf/kernels/timeline/timeline.h"
#include "kerf/nn/parameter_at.h"

namespace kerf {
namespace {

constexpr int kFewestProfiledSteps = 3;

LayerProfile describe_layer(const Span& span, const nn::ParameterStore& parameters) {
  LayerProfile layer{.operation = std::string(span.operation), .result = span.result};
  for (const std::byte* input : span.inputs) {
    const nn::Parameter* parameter = nn::parameter_at(parameters, input);
    if (parameter == nullptr) continue;
    layer.parameters += parameter->spec().shape.numel();
    layer.name = nn::layer_of(*parameter);
  }
  return layer;
}

// AdamW reads four values for each weight, and writes three and the bf16 copy.
Span optimizer_span(const nn::Arenas& arenas) {
  const size_t copy = arenas.bf16_weights ? arenas.bf16_weights.byte_count() : 0;
  return {.operation = "adamw",
          .result = arenas.weights.shape(),
          .bytes = static_cast<double>(7 * arenas.weights.byte_count() + copy)};
}

std::vector<std::string> span_titles(const std::vector<Span>& spans, const nn::ParameterStore& parameters) {
  std::vector<std::string> titles;
  titles.reserve(spans.size());
  for (const Span& span : spans) {
    titles.push_back(span.forward ? titles[*span.forward] + " backward" : describe_layer(span, parameters).title());
  }
  return titles;
}

std::vector<double> median_seconds(Timeline& timeline, const std::function<void()>& step, double least_seconds) {
  std::vector<std::vector<double>> by_span(timeline.spans().size() + 1);
  const Stopwatch stopwatch;
  while (std::ssize(by_span.front()) < kFewestProfiledSteps || stopwatch.seconds() < least_seconds) {
    const std::vector<double> seconds = timeline.time(step);
    for (size_t i = 0; i < by_span.size(); ++i) by_span[i].push_back(seconds[i]);
  }
  std::vector<double> medians(by_span.size());
  std::ranges::transform(by_span, medians.begin(), [](const std::vector<double>& all) { return median(all); });
  return medians;
}

// Puts each backward pass beside its forward pass.
std::vector<LayerProfile> as_layers(const std::vector<Span>& spans, const std::vector<double>& seconds,
                                    const nn::ParameterStore& parameters, Limits limits) {
  std::vector<LayerProfile> layers;
  std::vector<size_t> layer_of(spans.size());
  double start = 0;
  for (size_t i = 0; i < spans.size(); ++i) {
    const Span& span = spans[i];
    layer_of[i] = span.forward ? layer_of[*span.forward] : layers.size();
    if (!span.forward) layers.push_back(describe_layer(span, parameters));
    LayerProfile& layer = layers[layer_of[i]];
    const Work work{span.matrices.work.flops, std::max(span.bytes, span.matrices.work.bytes)};
    PassTime& time = span.forward ? layer.backward.emplace() : layer.forward;
    time = PassTime{start, seconds[i], limits.floor_seconds(work), work.flops};
    start += seconds[i];
    for (const std::string& kernel : span.matrices.kernels) {
      if (std::ranges::count(layer.kernels, kernel) == 0) layer.kernels.push_back(kernel);
    }
  }
  return layers;
}

std::vector<LayerProfile> time_layers(const Workload& workload, Compute compute, Limits limits, double least_seconds) {
  WorkloadStep subject(workload, compute);
  const nn::ParameterStore& parameters = subject.model.parameters();
  int64_t number = 0;
  const auto step = [&] { subject.trainer.step(number++); };

  // The first step plans its kernels and shows which spans there are. A GPU captures the second.
  Timeline timeline(compute.device);
  timeline.time(step);
  std::vector<Span> spans = timeline.spans();
  spans.push_back(optimizer_span(parameters.arenas()));
  timeline.name_spans(span_titles(spans, parameters));
  if (compute.device == Device::cuda) timeline.time(step);
  return as_layers(spans, median_seconds(timeline, step, least_seconds), parameters, limits);
}

}  // namespace

void ProfileOptions::declare(Settings& settings) {
  step.declare(settings);
  limits.declare(settings);
  settings.add("trace", trace, "FILE.json", "also write a trace that Perfetto opens");
  settings.add("overwrite", overwrite, "", "replace that file");
}

Profile profile(const std::string& workload_or_run, const ProfileOptions& options) {
  require_free(options.trace, options.overwrite);
  Profile result{.workload = choose_workload(workload_or_run, options.step), .compute = options.step.compute.resolve()};
  result.limits = options.limits.resolve(result.compute);
  result.layers = time_layers(result.workload, result.compute, result.limits, options.step.seconds);
  if (!options.trace.empty()) write_file(options.trace, result.trace());
  return result;
}

}  // namespace kerf
