// A thin BatchNorm's result need not be stored. Its Var holds the input instead, and a convolution normalises that as
// it loads. Any other reader calls Var::value(), which stores the result after all.
#pragma once

#include <memory>

#include "kerf/autograd/var.h"
#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/norm/batch_norm.h"

namespace kerf {

/// ReLU(BatchNorm(x)), with the statistics taken.
class PendingNorm {
 public:
  /// Whether a convolution might take this BatchNorm's result as it is pending.
  static bool is_worthwhile(const kernels::BatchNormArgs& args);

  explicit PendingNorm(kernels::BatchNormSaved saved) : saved_(std::move(saved)) {}

  const Tensor& stored();

  const kernels::BatchNormSaved& saved() const { return saved_; }
  /// Where a convolution may leave the sums for the BatchNorm's backward pass. That pass keeps only this, and so does
  /// not keep a stored result alive.
  const std::shared_ptr<Tensor>& gradient_sums() const { return gradient_sums_; }

 private:
  friend class ConvInput;

  kernels::BatchNormSaved saved_;
  Tensor stored_;
  int pending_readers_ = 0;
  std::shared_ptr<Tensor> gradient_sums_ = std::make_shared<Tensor>();
};

/// A convolution's x, for the fields of ConvTensors: pending if its kernels can take it so, and otherwise stored.
class ConvInput {
 public:
  ConvInput(const Var& x, const kernels::ConvShape& shape);

  const Tensor& tensor() const { return tensor_; }
  const kernels::BatchNormSaved* pending() const { return norm_ ? &norm_->saved_ : nullptr; }
  /// The input gradient's `moments`. Null unless what it writes is x's whole gradient.
  Tensor* gradient_sums(const GradSink& dx) const;

 private:
  std::shared_ptr<PendingNorm> norm_;
  Tensor tensor_;
};

}  // namespace kerf
