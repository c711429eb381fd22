// Each rung's traffic with global memory, as the emulator counts it.
#pragma once

#include <string>
#include <vector>

#include "bench/ladders/ladder.h"
#include "emulator/traffic.h"

namespace kerf::ladders {

struct CountedLadder {
  Ladder ladder;
  std::vector<emulator::Traffic> traffic;  ///< by rung
};

/// The ladders, on problems small enough to count in seconds.
std::vector<Ladder> countable_ladders();

/// Runs each rung once, and throws if its result is wrong.
CountedLadder count_rungs(const Ladder& ladder);

std::string traffic_table(const CountedLadder& counted);
/// An SVG file.
std::string traffic_chart(const std::vector<CountedLadder>& all);

}  // namespace kerf::ladders
