#include "bench/harness.h"

#include <algorithm>
#include <cmath>
#include <map>
#include <optional>

#include <benchmark/benchmark.h>

#include "kerf/base/error.h"
#include "kerf/base/log.h"
#include "kerf/tensor/graph.h"
#include "kerf/tensor/pool.h"

namespace kerf::bench {
namespace {

// A row, checked and ready to time: one graph that runs it once on each set of buffers.
class Rotation {
 public:
  Rotation(const Row& row, Device device, double rotated_bytes) : graph_(device, [this] { run_each(); }) {
    constexpr double kMostSets = 256;
    Pool::current(device)->trim();
    const int sets = static_cast<int>(std::clamp(std::ceil(rotated_bytes / row.work.bytes), 1.0, kMostSets));
    trials_.push_back(row.prepare());
    trials_[0].run();
    trials_[0].check();
    while (size() < sets) trials_.push_back(row.prepare());
    graph_.run();
    graph_.run();  // captures it
    synchronize(device);
  }
  Rotation(const Rotation&) = delete;
  Rotation& operator=(const Rotation&) = delete;

  int size() const { return static_cast<int>(trials_.size()); }
  void queue() { graph_.run(); }

 private:
  void run_each() const {
    for (const Trial& trial : trials_) trial.run();
  }

  std::vector<Trial> trials_;
  Graph graph_;
};

double time_rotation(benchmark::State& state, Rotation& rotation, Device device) {
  const Stopwatch stopwatch;
  while (state.KeepRunningBatch(rotation.size())) {
    rotation.queue();
    if (state.iterations() >= state.max_iterations) synchronize(device);  // only once, so that the GPU never rests
  }
  return stopwatch.seconds() / state.iterations();
}

void add_rates(benchmark::UserCounters& counters, const Row& row, double seconds, Limits limits) {
  counters["TFLOP/s"] = row.work.flops / seconds / 1e12;
  counters["GB/s"] = row.work.bytes / seconds / 1e9;
  counters["%limit"] = 100 * limits.floor_seconds(row.work) / seconds;
}

std::optional<double> fastest_of(const std::vector<std::string>& names, const std::map<std::string, double>& timed) {
  std::optional<double> fastest;
  for (const auto& [name, seconds] : timed) {
    if (std::ranges::count(names, name) > 0) fastest = std::min(fastest.value_or(seconds), seconds);
  }
  return fastest;
}

}  // namespace

int Harness::run(const std::vector<Row>& rows, Limits limits) const {
  // Google Benchmark calls a row several times, with more and more iterations. Its buffers stay until the next row.
  std::optional<Rotation> rotation;
  const Row* prepared = nullptr;
  std::map<std::string, double> seconds_by_name;
  int failures = 0;

  const auto measure = [&](benchmark::State& state, const Row* row) {
    try {
      if (std::exchange(prepared, row) != row || !rotation) rotation.emplace(*row, device_, rotated_bytes_);
      const double seconds = time_rotation(state, *rotation, device_);
      seconds_by_name[row->name] = seconds;
      add_rates(state.counters, *row, seconds, limits);
      if (const std::optional baseline = fastest_of(row->baselines, seconds_by_name)) {
        state.counters["x NVIDIA"] = *baseline / seconds;
      }
    } catch (const Error& error) {
      state.SkipWithError(error.what());
      ++failures;
    }
  };
  for (const Row& row : rows) {
    benchmark::RegisterBenchmark(row.name.c_str(), measure, &row)->UseRealTime()->Unit(benchmark::kMicrosecond);
  }
  require<UsageError>(benchmark::RunSpecifiedBenchmarks() > 0, "no row matches; --list names them all");
  return failures;
}

}  // namespace kerf::bench
