#include "kerf/train/step_timer.h"

#include "kerf/base/log.h"
#include "kerf/base/median.h"
#include "kerf/tensor/ranks.h"

namespace kerf {

double time_step(Trainer& trainer, TimingEffort effort) {
  const Device device = trainer.result().compute().device;
  const int steps_per_round = device == Device::cuda ? 20 : 1;
  int64_t step = 0;
  const auto time_round = [&] {
    const Stopwatch stopwatch;
    for (int i = 0; i < steps_per_round; ++i) trainer.step(step++);
    synchronize(device);
    return stopwatch.seconds() / steps_per_round;
  };
  time_round();  // loads the kernels, fills the pool and captures the graph
  std::vector<double> rounds;
  const Stopwatch all;
  while (std::ssize(rounds) < effort.rounds || ranks::any(all.seconds() < effort.seconds))
    rounds.push_back(time_round());
  return median(rounds);
}

}  // namespace kerf
