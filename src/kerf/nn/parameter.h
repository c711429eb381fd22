#pragma once

#include <functional>
#include <string>

#include "kerf/autograd/var.h"
#include "kerf/base/random.h"

namespace kerf::nn {

/// Draws one starting value.
using Init = std::function<float(Random&)>;

Init constant(float value);
Init uniform(double bound);
Init normal(double deviation);

/// How a tensor with PyTorch's shape is stored for the kernels. Every axis of channels is padded with zeros to a
/// multiple of 8. The padding meets only zeros, so its gradient is zero and it stays as it is.
enum class Layout {
  plain,      ///< as it is, with channels last
  filter,     ///< [out, in, h, w] or [out, in], as [out, h, w, in]
  depthwise,  ///< [channels, 1, h, w], as [h, w, channels]
};

struct ParameterSpec {
  Shape shape;  ///< as PyTorch has it
  Init init;
  Layout layout = Layout::plain;
  /// A buffer, such as a running mean, is saved with the model but has no gradient.
  bool is_buffer = false;
};

/// One named tensor of a model. Its memory belongs to the ParameterStore.
class Parameter {
 public:
  Parameter(std::string name, ParameterSpec spec);

  const std::string& name() const { return name_; }
  const ParameterSpec& spec() const { return spec_; }
  const Shape& stored_shape() const { return stored_shape_; }

  /// For the operations: f32, except that a filter has the type of the activations.
  const Var& var() const { return var_; }
  /// Always f32, as stored.
  const Tensor& master() const { return master_; }

  /// f32 on the CPU, in PyTorch's shape.
  Tensor values() const { return unpack(master_); }
  Tensor gradient() const { return unpack(var_.gradient()->tensor()); }
  /// Takes f32 or bf16 on the CPU, in PyTorch's shape.
  void assign(const Tensor& values) const;

 private:
  friend class ParameterStore;

  /// Calls visit(index in PyTorch's order, index as stored) for each element, in any order.
  template <class Visit>
  void for_each_element(Visit visit) const;
  Tensor unpack(const Tensor& stored) const;
  void require_fit(const Tensor& values) const;
  /// Into zeroed f32 on the CPU.
  void pack(const Tensor& values, const Tensor& stored) const;
  Tensor draw(Random random) const;

  std::string name_;
  ParameterSpec spec_;
  Shape stored_shape_;
  int64_t offset_ = 0;  // in its arena
  Tensor master_;
  Var var_;
};

}  // namespace kerf::nn
