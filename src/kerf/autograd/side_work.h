// Nothing in a backward pass waits for a parameter's gradient. So on a GPU a small layer's is worked out on a second
// stream, by the multiprocessors that the chain of input gradients leaves idle.
#pragma once

#include <functional>
#include <vector>

#include "kerf/kernels/launch/sink.h"

namespace kerf {

struct SideWork {
  std::vector<GradSink> results;  ///< all that it writes. If they are all empty, it does not run
  size_t bytes_read = 0;
  /// It must own the tensors that it reads, to keep the pool from handing them out again.
  std::function<void()> run;
};

/// For an operation's backward pass. Where the second stream would not pay, the work runs at once.
void run_beside(SideWork work);

/// Later work waits until `tensor` is written, or until all side work is done.
void wait_for_side_work_on(const Tensor& tensor);
void wait_for_side_work();

/// For the whole process. It starts out allowed, and a Timeline forbids it regardless.
void allow_side_stream(bool allowed);

}  // namespace kerf
