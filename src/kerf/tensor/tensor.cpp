#include "kerf/tensor/tensor.h"

#include <algorithm>

#include "kerf/base/error.h"
#include "kerf/tensor/gpu.h"
#include "kerf/tensor/pool.h"

namespace kerf {

Tensor Tensor::empty(const Shape& shape, DType dtype, Device device) {
  Tensor tensor;
  tensor.shape_ = shape;
  tensor.dtype_ = dtype;
  tensor.device_ = device;
  tensor.memory_ = Pool::current(device)->allocate(tensor.byte_count());
  return tensor;
}

Tensor Tensor::zeros(const Shape& shape, DType dtype, Device device) {
  Tensor tensor = empty(shape, dtype, device);
  tensor.fill_bytes(0);
  return tensor;
}

Nhwc Tensor::nhwc() const {
  if (shape_.rank() != 3 && shape_.rank() != 4) fail("expected [N, H, W, C] or [H, W, C], got {}", shape_.text());
  const auto size = [&](int axis) { return static_cast<int>(shape_[axis]); };
  return {shape_.rank() == 4 ? size(0) : 1, size(-3), size(-2), size(-1)};
}

Tensor Tensor::view(const Shape& shape) const {
  if (shape.numel() != numel()) fail("cannot view {} as {}", shape_.text(), shape.text());
  Tensor viewed = *this;
  viewed.shape_ = shape;
  return viewed;
}

Tensor Tensor::slice(int64_t first, int64_t count) const {
  if (first < 0 || count < 0 || first + count > shape_[0]) {
    fail("cannot take {} from index {} of {}", count, first, shape_.text());
  }
  Tensor part = *this;
  part.shape_ = shape_.with(0, count);
  part.memory_ = {memory_, bytes() + shape_.with(0, first).numel() * size_of(dtype_)};
  return part;
}

Tensor Tensor::to(Device device) const {
  if (device == device_) return *this;
  Tensor moved = empty(shape_, dtype_, device);
  moved.copy_from(*this);
  return moved;
}

Tensor Tensor::clone() const {
  Tensor copy = empty_like(*this);
  copy.copy_from(*this);
  return copy;
}

void Tensor::copy_from(const Tensor& source) const {
  source.expect(dtype_);
  if (source.numel() != numel()) fail("cannot copy {} into {}", source.shape_.text(), shape_.text());
  if (source.device_ == Device::cpu) {
    upload({source.bytes(), byte_count()});
    return;
  }
  gpu::copy(bytes(), source.bytes(), byte_count());
  if (device_ == Device::cpu) gpu::synchronize();
}

void Tensor::upload(std::span<const std::byte> source) const {
  if (source.size() != byte_count()) fail("{} bytes do not fill {} {}", source.size(), name_of(dtype_), shape_.text());
  if (device_ == Device::cuda) {
    gpu::copy(bytes(), source.data(), source.size());
  } else {
    std::copy_n(source.data(), source.size(), bytes());  // GCC 12's ranges::copy would go byte by byte
  }
}

void Tensor::fill_bytes(uint8_t byte) const {
  if (device_ == Device::cuda) {
    gpu::fill(bytes(), byte, byte_count());
    return;
  }
  // Fresh memory faults on every page, which is work for all cores.
  constexpr size_t kPart = size_t{4} << 20;
  const size_t count = byte_count();
#pragma omp parallel for if (count > 2 * kPart)
  for (size_t first = 0; first < count; first += kPart) {
    std::fill_n(bytes() + first, std::min(kPart, count - first), std::byte{byte});
  }
}

void Tensor::expect(DType dtype) const {
  if (dtype != dtype_) fail("expected a tensor of {}, got {} {}", name_of(dtype), name_of(dtype_), shape_.text());
}

void Tensor::expect(Device device) const {
  if (device != device_) fail("expected a tensor on the {}", device == Device::cpu ? "CPU" : "GPU");
}

}  // namespace kerf
