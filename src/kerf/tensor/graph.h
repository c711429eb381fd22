#pragma once

#include <functional>
#include <memory>

#include "kerf/tensor/device.h"

namespace kerf {

class Pool;

/// Work that is repeated with the same shapes and addresses, such as a training step. On a GPU the first call runs it
/// as written, which loads its kernels and plans; the second captures it; from then on a call is one graph launch.
/// So the work must not wait for the GPU, and whatever changes between calls must live in device memory.
class Graph {
 public:
  Graph(Device device, std::function<void()> work) : device_(device), work_(std::move(work)) {}

  void run();

 private:
  void capture();

  Device device_;
  std::function<void()> work_;
  bool has_run_ = false;
  std::shared_ptr<Pool> scratch_;
  std::function<void()> replay_;
};

}  // namespace kerf
