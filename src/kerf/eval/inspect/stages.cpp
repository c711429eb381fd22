#include "kerf/eval/inspect/stages.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <numeric>
#include <set>

#include "kerf/eval/inspect/principal_colors.h"
#include "kerf/eval/pictures.h"

namespace kerf {
namespace {

constexpr size_t kChannelsOfAStage = 4;

/// Each layer's result, after the residual sums and activations that follow it.
std::vector<StageResult> layer_results(const TracedPass& pass) {
  std::vector<StageResult> layers;
  std::set<const std::byte*> pooled;
  for (const TracedStep& step : pass.steps) {
    const std::string_view operation = step.operation.name;
    const auto continues_last_layer = [&](const Tensor& input) {
      return !layers.empty() && input.bytes() == layers.back().map.bytes() && input.shape() == step.result.shape();
    };
    if (operation == "average_pool" || (operation != "resize_concat" && pooled.contains(step.inputs[0].bytes()))) {
      pooled.insert(step.result.bytes());
    } else if (!step.layer.empty()) {
      layers.push_back({step.layer, step.result, step.channels});
    } else if (std::ranges::any_of(step.inputs, continues_last_layer)) {
      layers.back().map = step.result;
    }
  }
  return layers;
}

/// Within a stage there are two sizes at most: those before and after its stride, or those of its queries and keys.
void name_by_stage(std::vector<StageResult>& layers) {
  std::map<std::string, std::set<int64_t>> areas;
  for (const StageResult& layer : layers) areas[name_to_depth(layer.name, 2)].insert(layer.map.nhwc().pixels());
  for (StageResult& layer : layers) {
    const bool is_in_a_list = areas.at(name_to_depth(layer.name, 2)).size() > 2;
    layer.name = name_to_depth(layer.name, is_in_a_list ? 3 : 2);
  }
}

template <class Key>
std::vector<StageResult> last_of_each_run(const std::vector<StageResult>& all, Key key) {
  std::vector<StageResult> kept;
  for (const StageResult& result : all) {
    if (!kept.empty() && key(kept.back()) == key(result)) kept.pop_back();
    kept.push_back(result);
  }
  return kept;
}

std::vector<int> highest_channels_at(RowColumn pixel, const Tensor& map, const ChannelStatistics& statistics) {
  const float* const values = map.data<float>() + map.nhwc().offset(0, pixel.row, pixel.column);
  const auto height = [&](int channel) {
    const double deviation = std::sqrt(statistics.variance[channel]);
    return deviation > 0 ? (values[channel] - statistics.mean[channel]) / deviation : -INFINITY;
  };
  std::vector<int> channels(map.nhwc().c);
  std::iota(channels.begin(), channels.end(), 0);
  std::ranges::sort(channels, {}, [&](int channel) { return std::pair(-height(channel), channel); });
  channels.resize(std::min(channels.size(), kChannelsOfAStage));
  return channels;
}

Tensor shares_of_range(const Tensor& map, int channel) {
  const Nhwc shape = map.nhwc();
  const float* const all = map.data<float>();
  std::vector<float> values(shape.pixels());
  for (size_t pixel = 0; pixel < values.size(); ++pixel) values[pixel] = all[pixel * shape.c + channel];
  const auto [low, high] = std::ranges::minmax(values);
  for (float& value : values) value = high > low ? (value - low) / (high - low) : 0;
  return Tensor::from(values, {shape.h, shape.w, 1});
}

}  // namespace

std::vector<StageResult> stage_results(const TracedPass& pass) {
  std::vector<StageResult> layers = layer_results(pass);
  name_by_stage(layers);
  const auto name = [](const StageResult& result) { return result.name; };
  const auto half_and_shape = [](const StageResult& result) {
    return std::pair(name_to_depth(result.name, 1), result.map.shape());
  };
  return last_of_each_run(last_of_each_run(layers, name), half_and_shape);
}

StagePictures draw_stage(const StageResult& stage, RowColumn pixel, Size size) {
  const Tensor map = as_one_image(stage.map, stage.channels);
  const ChannelStatistics statistics = statistics_of(map);
  StagePictures pictures{stage.name, map.nhwc(), principal_colors(map, statistics.mean)};
  for (const int channel : highest_channels_at(rescale(pixel, size, map.nhwc().size()), map, statistics)) {
    pictures.channels.push_back({channel, shares_of_range(map, channel)});
  }
  return pictures;
}

}  // namespace kerf
