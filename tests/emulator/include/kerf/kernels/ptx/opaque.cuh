#pragma once

namespace kerf::kernels {

template <class T>
T opaque(T value) {
  return value;
}

}  // namespace kerf::kernels
