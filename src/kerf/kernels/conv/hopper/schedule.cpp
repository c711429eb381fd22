#include "kerf/kernels/conv/hopper/schedule.h"

#include <algorithm>
#include <numeric>
#include <queue>

namespace kerf::kernels::hopper {

Schedule::Schedule(const std::vector<double>& item_clocks, int multiprocessors)
    : order(item_clocks.size()), next(item_clocks.size()) {
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](int item) { return std::pair(-item_clocks[item], item); });

  using Running = std::pair<double, int>;  // when it ends, and its place
  std::priority_queue<Running, std::vector<Running>, std::greater<>> running;
  for (int place = 0; place < std::ssize(order); ++place) {
    double end = item_clocks[order[place]];
    if (place >= multiprocessors) {
      const auto [start, previous] = running.top();
      running.pop();
      next[previous] = place;
      end += start;
    }
    running.emplace(end, place);
    clocks = std::max(clocks, end);
  }
}

}  // namespace kerf::kernels::hopper
