#pragma once

#include <vector>

namespace kerf::kernels::hopper {

/// Items of work shared among multiprocessors: the longest go first, each to whichever is free soonest.
struct Schedule {
  Schedule(const std::vector<double>& item_clocks, int multiprocessors);

  /// The items, in the order in which they start.
  std::vector<int> order;
  /// For each place in that order, the place that follows it on the same multiprocessor, or 0.
  std::vector<int> next;
  /// When the last item ends.
  double clocks = 0;
};

}  // namespace kerf::kernels::hopper
