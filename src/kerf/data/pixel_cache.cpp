#include "kerf/data/pixel_cache.h"

namespace kerf {

bool PixelCache::reserve(const Tensor& tensor) {
  const std::lock_guard lock(mutex_);
  if (tensor.byte_count() > free_bytes_) return false;
  free_bytes_ -= tensor.byte_count();
  return true;
}

void PixelCache::release(const Tensor& tensor) {
  const std::lock_guard lock(mutex_);
  free_bytes_ += tensor.byte_count();
}

void PixelCache::keep(const std::string& key, const Tensor& tensor) {
  if (!reserve(tensor)) return;
  const std::lock_guard lock(mutex_);
  tensors_[key] = tensor;
}

Tensor PixelCache::find(const std::string& key) const {
  const std::lock_guard lock(mutex_);
  const auto found = tensors_.find(key);
  return found == tensors_.end() ? Tensor() : found->second;
}

void PixelCache::clear() {
  const std::lock_guard lock(mutex_);
  tensors_.clear();
}

}  // namespace kerf
