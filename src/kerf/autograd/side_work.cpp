#include "kerf/autograd/side_work.h"

#include <algorithm>
#include <deque>

#include "kerf/base/scoped_value.h"
#include "kerf/kernels/timeline/timeline.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/pool.h"

namespace kerf {
namespace {

// Work keeps its operands alive until it is waited for, so this bounds the memory that the second stream costs.
constexpr size_t kMostBytesBeside = size_t{64} << 20;
// A larger layer fills the card by itself.
constexpr size_t kMostBytesOfOneWork = kMostBytesBeside / 2;

struct QueuedSideWork {
  SideWork work;
  std::function<void()> wait;
};

bool side_stream_is_allowed = true;
thread_local std::deque<QueuedSideWork> side_queue;
thread_local size_t bytes_beside = 0;

void wait_for_oldest() {
  const QueuedSideWork oldest = std::move(side_queue.front());
  side_queue.pop_front();
  bytes_beside -= oldest.work.bytes_read;
  oldest.wait();
}

}  // namespace

void run_beside(SideWork work) {
  std::erase_if(work.results, [](const GradSink& result) { return !result; });
  if (work.results.empty()) return;
  const bool is_on_gpu = work.results.front().tensor.device() == Device::cuda;
  if (!is_on_gpu || !side_stream_is_allowed || Timeline::active() != nullptr || work.bytes_read > kMostBytesOfOneWork) {
    work.run();
    return;
  }
  while (bytes_beside + work.bytes_read > kMostBytesBeside) wait_for_oldest();

  std::shared_ptr<Pool>& current = Pool::current(Device::cuda);
  const ScopedValue pool(current, current->side());
  std::function<void()> wait = gpu::queue_on_side_stream(work.run);
  bytes_beside += work.bytes_read;
  side_queue.push_back({std::move(work), std::move(wait)});
}

void wait_for_side_work_on(const Tensor& tensor) {
  const auto is_tensor = [&](const GradSink& result) { return result.tensor.bytes() == tensor.bytes(); };
  const auto writes_it = [&](const QueuedSideWork& one) { return std::ranges::any_of(one.work.results, is_tensor); };
  while (std::ranges::any_of(side_queue, writes_it)) wait_for_oldest();
}

void wait_for_side_work() {
  while (!side_queue.empty()) wait_for_oldest();
}

void allow_side_stream(bool allowed) { side_stream_is_allowed = allowed; }

}  // namespace kerf
