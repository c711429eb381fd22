#pragma once

#include <map>
#include <mutex>
#include <string>

#include "kerf/tensor/tensor.h"

namespace kerf {

/// Decoded tensors, as many as fit. First come, first kept: epochs visit samples at random, so no rule does better.
class PixelCache {
 public:
  explicit PixelCache(size_t bytes) : free_bytes_(bytes) {}

  /// Sets room aside for a tensor, if there is any.
  bool reserve(const Tensor& tensor);
  void release(const Tensor& tensor);
  void keep(const std::string& key, const Tensor& tensor);
  Tensor find(const std::string& key) const;
  void clear();

 private:
  mutable std::mutex mutex_;
  size_t free_bytes_;
  std::map<std::string, Tensor> tensors_;
};

}  // namespace kerf
