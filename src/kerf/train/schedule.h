#pragma once

#include <cstdint>
#include <string>
#include <vector>

namespace kerf {

enum class ScheduleKind {
  one_cycle,  ///< up for 30% of the steps and down again, with the momentum going the other way, as in PyTorch
  poly,       ///< (1 - done)^0.9
  cosine,
  constant,
};
inline std::vector<std::string> choices(ScheduleKind /*any*/) { return {"one-cycle", "poly", "cosine", "constant"}; }

/// The learning rate and the momentum of each step, counted from 0.
struct Schedule {
  ScheduleKind kind = ScheduleKind::one_cycle;
  double peak_rate = 1e-3;
  int64_t steps = 1;
  int64_t warmup_steps = 0;    ///< the rate climbs from 0 over these; one-cycle has its own climb
  int64_t steps_per_rate = 1;  ///< how long each rate is held, such as for an epoch

  double rate(int64_t step) const;
  double momentum(int64_t step) const;
};

}  // namespace kerf
