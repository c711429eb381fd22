// Brings examples to the device, in the depth of their files.
#pragma once

#include <functional>
#include <memory>
#include <vector>

#include "kerf/data/examples.h"

namespace kerf {

/// Where one example lies in the device's memory.
struct StoredExample {
  const void* image = nullptr;
  const uint8_t* mask = nullptr;
};

class ExampleStore {
 public:
  /// The examples of a step's batch.
  using Order = std::function<std::vector<int>(int64_t step)>;

  /// Holds all examples if they fit in `budget_bytes`. Otherwise other threads decode and upload the coming batches
  /// while the device works on this one.
  static std::unique_ptr<ExampleStore> create(Examples examples, Order order, Device device, size_t budget_bytes);
  virtual ~ExampleStore() = default;

  virtual bool is_streaming() const = 0;
  /// A step's examples. They stay in place until the next call, and for all work that was queued before it.
  virtual std::vector<StoredExample> fetch(int64_t step) = 0;
};

}  // namespace kerf
