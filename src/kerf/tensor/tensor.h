#pragma once

#include <cstddef>
#include <memory>
#include <span>
#include <vector>

#include "kerf/tensor/device.h"
#include "kerf/tensor/dtype.h"
#include "kerf/tensor/shape.h"

namespace kerf {

/// A dense, row-major array on one device. It is a handle: copies share their elements, and `const` protects only the
/// handle. A default-constructed tensor is absent, and tests false.
class Tensor {
 public:
  Tensor() = default;

  /// With unspecified contents.
  static Tensor empty(const Shape& shape, DType dtype, Device device = Device::cpu);
  static Tensor empty_like(const Tensor& other) { return empty(other.shape_, other.dtype_, other.device_); }
  static Tensor zeros(const Shape& shape, DType dtype, Device device = Device::cpu);
  template <class T>
  static Tensor from(const std::vector<T>& values, const Shape& shape, Device device = Device::cpu) {
    Tensor tensor = empty(shape, dtype_of<T>(), device);
    tensor.upload(std::as_bytes(std::span(values)));
    return tensor;
  }
  template <class T>
  static Tensor from(const std::vector<T>& values, Device device = Device::cpu) {
    return from(values, {std::ssize(values)}, device);
  }

  explicit operator bool() const { return memory_ != nullptr; }
  const Shape& shape() const { return shape_; }
  DType dtype() const { return dtype_; }
  Device device() const { return device_; }
  int64_t numel() const { return shape_.numel(); }
  size_t byte_count() const { return numel() * size_of(dtype_); }
  /// The shape of a tensor with four axes, or of a single image with three.
  Nhwc nhwc() const;

  /// The elements, in the device's memory. Null for an absent tensor.
  template <class T>
  T* data() const {
    if (memory_) expect(dtype_of<T>());
    return reinterpret_cast<T*>(memory_.get());
  }
  std::byte* bytes() const { return memory_.get(); }
  /// The elements of a tensor on the CPU.
  template <class T>
  std::span<T> span() const {
    expect(Device::cpu);
    return {data<T>(), static_cast<size_t>(numel())};
  }
  /// A copy of the elements, from either device. It waits for the GPU.
  template <class T>
  std::vector<T> to_vector() const {
    const Tensor host = to(Device::cpu);
    return {host.data<T>(), host.data<T>() + numel()};
  }

  /// The same elements in another shape.
  Tensor view(const Shape& shape) const;
  /// The same elements, for `count` indices of the first axis.
  Tensor slice(int64_t first, int64_t count) const;
  /// This tensor if it is on `device` already, or else a copy there.
  Tensor to(Device device) const;
  Tensor clone() const;

  /// Takes the elements of a tensor of the same type and size, on either device.
  void copy_from(const Tensor& source) const;
  /// Takes all its bytes from host memory.
  void upload(std::span<const std::byte> source) const;
  void fill_bytes(uint8_t byte) const;

 private:
  void expect(DType dtype) const;
  void expect(Device device) const;

  std::shared_ptr<std::byte> memory_;
  Shape shape_;
  DType dtype_ = DType::f32;
  Device device_ = Device::cpu;
};

}  // namespace kerf
