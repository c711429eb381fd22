// A BatchNorm keeps its input for the backward pass, so its result need not be kept too. A thin convolution normalises
// the input as it loads. Any other reader calls Var::value(), which stores the result for as long as the Var lives.
#pragma once

#include <memory>
#include <optional>

#include "kerf/autograd/var.h"
#include "kerf/kernels/conv/conv_shape.h"
#include "kerf/kernels/norm/batch_norm.h"

namespace kerf {

/// ReLU(BatchNorm(x)), with the statistics taken.
class PendingNorm {
 public:
  static bool is_worthwhile(const kernels::BatchNormArgs& args);

  explicit PendingNorm(kernels::BatchNormSaved saved);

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

/// What a backward pass keeps in order to read a value. That of a PendingNorm is worked out again, to the same bits.
class KeptValue {
 public:
  explicit KeptValue(const Var& x);

  Tensor get() const;
  size_t byte_count() const { return (norm_ ? norm_->x : value_).byte_count(); }

 private:
  std::optional<kernels::BatchNormSaved> norm_;
  Tensor value_;
};

/// A convolution's x, for the fields of ConvTensors: pending if its kernels can take it so.
class ConvInput {
 public:
  ConvInput(const Var& x, const kernels::ConvShape& shape);

  const Tensor& for_forward(const Var& x) const { return norm_ ? norm_->saved_.x : x.value(); }
  Tensor for_backward() const { return norm_ ? norm_->saved_.x : kept_.get(); }
  size_t byte_count() const { return kept_.byte_count(); }
  const kernels::BatchNormSaved* pending() const { return norm_ ? &norm_->saved_ : nullptr; }
  /// The input gradient's `moments`. Null unless what it writes is x's whole gradient.
  Tensor* gradient_sums(const GradSink& dx) const;

 private:
  std::shared_ptr<PendingNorm> norm_;
  KeptValue kept_;
};

}  // namespace kerf
