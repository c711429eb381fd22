// Filling a tensor that a captured step reads, such as a rate or a list of boxes. The values' bytes are all of its own.
#pragma once

#include <span>
#include <vector>

#include "kerf/tensor/tensor.h"

namespace kerf {

template <class T>
void upload_values(const Tensor& tensor, const std::vector<T>& values) {
  tensor.upload(std::as_bytes(std::span(values)));
}

template <class T>
void upload_value(const Tensor& tensor, const T& value) {
  tensor.upload(std::as_bytes(std::span(&value, 1)));
}

}  // namespace kerf
