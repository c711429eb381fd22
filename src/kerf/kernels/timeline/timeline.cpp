#include "kerf/kernels/timeline/timeline.h"

#include <algorithm>
#include <utility>

#include "kerf/base/error.h"
#include "kerf/base/median.h"
#include "kerf/kernels/timeline/stamp.h"
#include "kerf/tensor/graph.h"

namespace kerf {
namespace {

constexpr int kMostStamps = 1 << 15;

thread_local Timeline* active_timeline = nullptr;

std::vector<double> seconds_between(const Tensor& stamps) {
  const std::vector<int64_t> times = stamps.to_vector<int64_t>();
  std::vector<double> seconds(times.size() - 1);
  for (size_t i = 0; i < seconds.size(); ++i) seconds[i] = static_cast<double>(times[i + 1] - times[i]) / 1e9;
  return seconds;
}

// On a GPU a stamp is a kernel, and takes about as long as the shortest layers.
double cost_of_a_stamp(const Tensor& stamps) {
  Graph row(stamps.device(), [&] {
    for (int64_t i = 0; i < stamps.numel(); ++i) kernels::stamp(stamps.slice(i, 1));
  });
  row.run();
  row.run();
  return median(seconds_between(stamps));
}

}  // namespace

Timeline::Timeline(Device device)
    : stamps_(Tensor::zeros({kMostStamps}, DType::i64, device)),
      stamp_seconds_(cost_of_a_stamp(stamps_.slice(0, 32))),
      outer_(std::exchange(active_timeline, this)) {}

Timeline::~Timeline() { active_timeline = outer_; }

Timeline* Timeline::active() { return active_timeline; }

void Timeline::add_matrix_work(const std::string& kernel, Work work) {
  if (std::ranges::count(pending_.kernels, kernel) == 0) pending_.kernels.push_back(kernel);
  pending_.work.flops += work.flops;
  pending_.work.bytes += work.bytes;
}

int Timeline::end_span(Span span) {
  require(running_.size() + 2 < kMostStamps, "a step of more than {} operations cannot be profiled", running_.size());
  span.matrices = std::exchange(pending_, {});
  running_.push_back(std::move(span));
  kernels::close_named_range();
  kernels::stamp(stamps_.slice(std::ssize(running_), 1));
  open_range(running_.size());
  return static_cast<int>(running_.size()) - 1;
}

std::vector<double> Timeline::time(const std::function<void()>& step) {
  kernels::stamp(stamps_.slice(0, 1));
  open_range(0);
  step();
  kernels::close_named_range();
  if (!running_.empty()) spans_ = std::exchange(running_, {});
  kernels::stamp(stamps_.slice(std::ssize(spans_) + 1, 1));

  std::vector<double> seconds = seconds_between(stamps_.slice(0, std::ssize(spans_) + 2));
  for (double& own : seconds) own = std::max(own - stamp_seconds_, 0.0);
  return seconds;
}

void Timeline::open_range(size_t index) const { kernels::open_named_range(index < names_.size() ? names_[index] : ""); }

}  // namespace kerf
