// A profile as tables, as JSON and as a trace.
#include <algorithm>
#include <map>

#include <fmt/ranges.h>

#include "kerf/base/json.h"
#include "kerf/eval/table.h"
#include "kerf/train/profile/profile.h"

namespace kerf {
namespace {

struct TimeSums {
  int layers = 0;
  double forward = 0;
  double backward = 0;
  double floor = 0;

  TimeSums& add(const LayerProfile& layer) {
    const PassTime back = layer.backward.value_or(PassTime());
    ++layers;
    forward += layer.forward.seconds;
    backward += back.seconds;
    floor += layer.forward.floor_seconds + back.floor_seconds;
    return *this;
  }
  double excess() const { return forward + backward - floor; }
};

Table::Row with_times(Table::Row row, const TimeSums& sums) {
  for (const double seconds : {sums.forward, sums.backward, sums.floor, sums.excess()}) {
    row.push_back(fmt::format("{:.0f}", seconds * 1e6));
  }
  return row;
}

Table timed_table(Table::Row header, int text_columns) {
  header.insert(header.end(), {"forward", "backward", "floor", "excess"});
  return {.header = std::move(header), .text_columns = text_columns};
}

Table table_of_layers(const std::vector<LayerProfile>& layers) {
  Table table = timed_table({"layer", "operation", "kernels", "result", "parameters"}, 4);
  for (const LayerProfile& layer : layers) {
    table.rows.push_back(with_times({layer.name, layer.operation, fmt::format("{}", fmt::join(layer.kernels, " ")),
                                     layer.result.text(), layer.parameters > 0 ? std::to_string(layer.parameters) : ""},
                                    TimeSums().add(layer)));
  }
  return table;
}

// The largest excess comes first: that is where to work.
Table table_of_operations(const std::vector<LayerProfile>& layers) {
  std::map<std::string, TimeSums> by_name;
  TimeSums step;
  for (const LayerProfile& layer : layers) {
    by_name[layer.operation].add(layer);
    step.add(layer);
  }
  std::vector<std::pair<std::string, TimeSums>> sorted(by_name.begin(), by_name.end());
  std::ranges::sort(sorted, std::greater(), [](const auto& named) { return named.second.excess(); });
  sorted.emplace_back("the whole step", step);
  Table table = timed_table({"operation", "count"}, 1);
  for (const auto& [name, sums] : sorted) table.rows.push_back(with_times({name, std::to_string(sums.layers)}, sums));
  return table;
}

nlohmann::ordered_json pass_object(const std::optional<PassTime>& pass) {
  if (!pass) return nullptr;
  return {{"us", pass->seconds * 1e6}, {"floor_us", pass->floor_seconds * 1e6}, {"flops", pass->flops}};
}

nlohmann::ordered_json layer_object(const LayerProfile& layer) {
  return {{"layer", layer.name},
          {"operation", layer.operation},
          {"kernels", layer.kernels},
          {"result", std::vector(layer.result.begin(), layer.result.end())},
          {"parameters", layer.parameters},
          {"forward", pass_object(layer.forward)},
          {"backward", pass_object(layer.backward)}};
}

}  // namespace

std::string Profile::text() const {
  return fmt::format(
      "{}\n{}\n{} at {}x{} on {}\nTimes are in microseconds. Floors are at {:.3g} TFLOP/s and {:.0f} GB/s.",
      table_of_layers(layers).text(), table_of_operations(layers).text(), workload.name, workload.batch,
      to_text(workload.size), compute.text(), limits.flops / 1e12, limits.bytes / 1e9);
}

std::string Profile::json() const {
  nlohmann::ordered_json json{{"workload", workload.name},           {"batch", workload.batch},
                              {"size", to_text(workload.size)},      {"device", describe(compute.device)},
                              {"precision", name_of(compute.dtype)}, {"limit_tflops", limits.flops / 1e12},
                              {"limit_gbs", limits.bytes / 1e9}};
  for (const LayerProfile& layer : layers) json["layers"].push_back(layer_object(layer));
  return json_text(json);
}

std::string Profile::trace() const {
  nlohmann::ordered_json events;
  for (const LayerProfile& layer : layers) {
    const auto add = [&](const char* category, const PassTime& pass) {
      events.push_back({{"name", layer.title()},
                        {"cat", category},
                        {"ph", "X"},
                        {"ts", pass.start * 1e6},
                        {"dur", pass.seconds * 1e6},
                        {"pid", 1},
                        {"tid", 1},
                        {"args", layer_object(layer)}});
    };
    add("forward", layer.forward);
    if (layer.backward) add("backward", *layer.backward);
  }
  return json_text({{"traceEvents", events}});
}

}  // namespace kerf
