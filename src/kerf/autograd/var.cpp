#include "kerf/autograd/var.h"

#include <algorithm>
#include <utility>

namespace kerf {

std::shared_ptr<Gradient> Gradient::stored_in(const Tensor& storage) {
  auto gradient = std::make_shared<Gradient>(storage);
  gradient->tensor_ = storage;
  return gradient;
}

GradSink Gradient::sink() {
  if (!tensor_) tensor_ = Tensor::empty(shape_, dtype_, device_);
  return {tensor_, std::exchange(is_written_, true)};
}

MapSize MapSize::operator/(int stride) const {
  MapSize size = *this;
  size.height /= stride;
  size.width /= stride;
  size.divisor *= stride;
  size.least /= stride;
  return size;
}

MapSize MapSize::at_least(int side) const {
  MapSize size = *this;
  size.height = std::max(height, side);
  size.width = std::max(width, side);
  size.least = std::max(least, side);
  return size;
}

}  // namespace kerf
