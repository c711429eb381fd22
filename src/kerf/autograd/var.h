#pragma once

#include <memory>

#include "kerf/kernels/launch/sink.h"
#include "kerf/tensor/tensor.h"

namespace kerf {

/// The gradient of one value, collected from the operations that used it. It does not own the value, so a value that no
/// backward pass reads is freed as soon as the forward pass is done with it.
class Gradient {
 public:
  /// Takes its memory when it is first written.
  explicit Gradient(const Tensor& like) : shape_(like.shape()), dtype_(like.dtype()), device_(like.device()) {}
  /// Lives in `storage`, as a parameter's does.
  static std::shared_ptr<Gradient> stored_in(const Tensor& storage);

  /// Where the next contribution goes: the first overwrites, and later ones add.
  GradSink sink();
  bool is_written() const { return is_written_; }
  /// The sum of the contributions, if there was one.
  const Tensor& tensor() const { return tensor_; }
  /// Makes the next contribution the first.
  void reset() { is_written_ = false; }

 private:
  Shape shape_;
  DType dtype_;
  Device device_;
  Tensor tensor_;
  bool is_written_ = false;
};

/// A height and width that remember which map they come from, so that a trace holds for images of every size. Derive
/// one size from another with these members: one that is built from numbers is the same for all images.
struct MapSize : Size {
  /// It is max(the size of the map at `origin` / divisor, least).
  const std::byte* origin = nullptr;
  int divisor = 1;
  int least = 0;

  MapSize(Size size = {}, const std::byte* origin = nullptr) : Size(size), origin(origin) {}
  MapSize(int rows, int columns) : Size{rows, columns} {}

  /// Rounds down.
  MapSize operator/(int stride) const;
  MapSize at_least(int side) const;
};

class PendingNorm;

/// A tensor, and its gradient if it needs one. It is a handle, like Tensor.
class Var {
 public:
  Var() = default;
  /// Without a gradient it is a constant, such as an image.
  Var(Tensor value, std::shared_ptr<Gradient> gradient = nullptr)
      : value_(std::move(value)), gradient_(std::move(gradient)) {}
  /// One whose value is not stored until it is asked for: see pending_norm.h.
  Var(std::shared_ptr<PendingNorm> pending, std::shared_ptr<Gradient> gradient);
  static Var with_gradient(const Tensor& value) { return {value, std::make_shared<Gradient>(value)}; }

  explicit operator bool() const { return static_cast<bool>(value_); }
  const Tensor& value() const { return pending_ ? pending_value() : value_; }
  const std::shared_ptr<PendingNorm>& pending() const { return pending_; }
  const std::shared_ptr<Gradient>& gradient() const { return gradient_; }

  Nhwc nhwc() const { return value_.nhwc(); }
  MapSize size() const { return {nhwc().size(), value_.bytes()}; }
  /// An unwritten tensor of this one's type, on its device.
  Tensor new_tensor(const Shape& shape) const { return Tensor::empty(shape, value_.dtype(), value_.device()); }

 private:
  const Tensor& pending_value() const;

  Tensor value_;  // or if that is pending, a tensor like it
  std::shared_ptr<PendingNorm> pending_;
  std::shared_ptr<Gradient> gradient_;
};

}  // namespace kerf
