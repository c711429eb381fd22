// Times one job of bench/surface/run.py through the library, and prints the seconds of its best round as JSON.
//
//   kerf_surface JOB [PATH...] [--name=value...]
#include <algorithm>
#include <cmath>
#include <ctime>

#include "kerf/base/error.h"
#include "kerf/base/log.h"

#include "bench/program.h"
#include "bench/surface/jobs.h"

namespace kerf::surface {
namespace {

// As timing.py does for the peers.
void print_best_round(const Work& work, Device device) {
  constexpr double kLeastSeconds = 0.7;
  work();
  synchronize(device);
  double wall = HUGE_VAL;
  double cpu = HUGE_VAL;
  const Stopwatch all;
  while (all.seconds() < kLeastSeconds) {
    const Stopwatch stopwatch;
    const std::clock_t start = std::clock();
    work();
    synchronize(device);
    wall = std::min(wall, stopwatch.seconds());
    cpu = std::min(cpu, static_cast<double>(std::clock() - start) / CLOCKS_PER_SEC);
  }
  fmt::print("{{\"wall\": {}, \"cpu\": {}}}\n", wall, cpu);
}

void run_job(const std::vector<std::string>& words) {
  Jobs jobs = model_jobs();
  jobs.merge(file_jobs());
  require<UsageError>(!words.empty() && jobs.contains(words.front()),
                      "usage: kerf_surface JOB [PATH...] [--name=value...]");
  const Call call({words.begin() + 1, words.end()});
  jobs.at(words.front())(call, [&](const Work& work) { print_best_round(work, call.compute().device); });
}

}  // namespace

Call::Call(const std::vector<std::string>& words) {
  for (const std::string& word : words) {
    const size_t equals = word.find('=');
    if (word.starts_with("--") && equals != std::string::npos) {
      values_[word.substr(2, equals - 2)] = word.substr(equals + 1);
    } else {
      paths_.emplace_back(word);
    }
  }
}

void Call::apply(const Settings& settings) const {
  for (const Setting& setting : settings.all()) {
    if (values_.contains(setting.name)) setting.set({values_.at(setting.name)});
  }
}

}  // namespace kerf::surface

int main(int argc, char** argv) {
  return kerf::exit_status_of([&] {
    kerf::surface::run_job({argv + 1, argv + argc});
    return 0;
  });
}
