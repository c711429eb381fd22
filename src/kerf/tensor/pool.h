#pragma once

#include <cstddef>
#include <cstdint>
#include <memory>
#include <mutex>

#include "kerf/tensor/device.h"
#include "kerf/tensor/free_ranges.h"

namespace kerf {

/// Keeps freed memory for later requests, so that after the first training step nothing waits for cudaMalloc or for the
/// kernel's page faults. A large request may take part of a larger block: the backward pass then runs in the memory
/// that the forward pass gives up. Reuse is safe at once, even while the GPU still works on a block, because a pool
/// serves one stream.
class Pool : public std::enable_shared_from_this<Pool> {
 public:
  /// A pool that `keeps_all` returns nothing to the system while it lives: a captured graph holds its addresses.
  explicit Pool(Device device, bool keeps_all = false) : device_(device), keeps_all_(keeps_all) {}
  Pool(const Pool&) = delete;
  Pool& operator=(const Pool&) = delete;
  ~Pool();

  /// The pool that new tensors come from.
  static std::shared_ptr<Pool>& current(Device device);

  /// Its twin for the temporaries of the side stream.
  const std::shared_ptr<Pool>& side();

  /// The block comes back to the pool when its last owner lets go.
  std::shared_ptr<std::byte> allocate(size_t bytes);
  /// Returns the free blocks to the system, with those of its twin.
  void trim();

  /// The most memory that all of a device's pools have held at once, free blocks included.
  static size_t peak_bytes(Device device);

 private:
  std::byte* take_free_range(size_t bytes);
  std::byte* allocate_new_block(size_t bytes);

  Device device_;
  bool keeps_all_;
  std::shared_ptr<Pool> side_;
  std::weak_ptr<Pool> main_;  // of a side pool
  std::mutex mutex_;
  FreeRanges free_;
  size_t used_bytes_ = 0;
  size_t most_used_bytes_ = 0;
};

}  // namespace kerf
