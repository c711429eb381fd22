#pragma once

#include "kerf/kernels/elementwise/elementwise.h"

namespace kerf {

/// Stands between a sink and a kernel that can only overwrite.
class Overwritten {
 public:
  explicit Overwritten(const GradSink& sink)
      : sink_(sink), tensor_(sink.accumulate ? Tensor::empty_like(sink.tensor) : sink.tensor) {}
  /// For a kernel that writes even the gradients that nobody needs.
  Overwritten(const GradSink& sink, const Tensor& like) : Overwritten(sink) {
    if (!sink) tensor_ = Tensor::empty_like(like);
  }

  const Tensor& tensor() const { return tensor_; }
  /// After the kernel.
  void deliver() const {
    if (sink_.accumulate) kernels::scale_into(sink_, tensor_);
  }

 private:
  GradSink sink_;
  Tensor tensor_;
};

}  // namespace kerf
