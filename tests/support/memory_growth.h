#pragma once

#include <functional>

#include "kerf/tensor/pool.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// How many bytes of tensors `work` takes on the CPU, at its peak, beyond those that `warm_up` took.
inline size_t memory_growth(const std::function<void()>& warm_up, const std::function<void()>& work) {
  Pool::current(Device::cpu)->trim();
  // With this much held, any growth is a new peak, whatever ran before.
  const Tensor ballast = Tensor::empty({static_cast<int64_t>(Pool::peak_bytes(Device::cpu))}, DType::u8);
  warm_up();
  const size_t settled = Pool::peak_bytes(Device::cpu);
  work();
  return Pool::peak_bytes(Device::cpu) - settled;
}

}  // namespace kerf
