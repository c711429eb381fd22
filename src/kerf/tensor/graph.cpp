#include "kerf/tensor/graph.h"

#include <utility>

#include "kerf/base/scoped_value.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/pool.h"
#include "kerf/tensor/revision.h"

namespace kerf {

void Graph::run() {
  advance_revision();  // so that a capture holds all that its work derives, and no result from before
  if (device_ == Device::cpu || !std::exchange(has_run_, true)) {
    work_();
  } else {
    if (!replay_) capture();
    replay_();
  }
  advance_revision();  // the work may have changed anything
}

// The work's temporaries come from a pool of their own, which no other tensor can take between replays.
void Graph::capture() {
  std::shared_ptr<Pool>& current = Pool::current(device_);
  current->trim();
  scratch_ = std::make_shared<Pool>(device_, /*keeps_all=*/true);
  const ScopedValue pool(current, scratch_);
  replay_ = gpu::capture(work_);
}

}  // namespace kerf
