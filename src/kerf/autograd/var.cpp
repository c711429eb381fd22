#include "kerf/autograd/var.h"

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

}  // namespace kerf
