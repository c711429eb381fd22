#pragma once

#include <memory>
#include <mutex>

#include "kerf/tensor/revision.h"

namespace kerf::nn {

/// What a layer works out from its parameters, kept until they may have changed. Copies of the layer share it.
template <class T>
class Derived {
 public:
  /// The kept value, or else that of make().
  template <class Make>
  T get(Make make) const {
    const std::scoped_lock lock(kept_->mutex);
    if (const uint64_t revision = current_revision(); revision != kept_->revision) {
      kept_->value = make();
      kept_->revision = revision;
    }
    return kept_->value;
  }

 private:
  struct Kept {
    std::mutex mutex;
    uint64_t revision = 0;
    T value;
  };

  std::shared_ptr<Kept> kept_ = std::make_shared<Kept>();
};

}  // namespace kerf::nn
