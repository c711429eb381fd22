#include "kerf/autograd/pending_norm.h"

#include "kerf/autograd/fusion.h"
#include "kerf/kernels/conv/conv.h"

namespace kerf {

bool PendingNorm::is_worthwhile(const kernels::BatchNormArgs& args) {
  const bool is_thin = args.x.shape()[-1] <= kernels::kMostPendingChannels;
  return may_fuse() && args.x.device() == Device::cuda && is_thin && args.activation == Activation::relu &&
         !args.residual;
}

const Tensor& PendingNorm::stored() {
  if (!stored_) {
    stored_ = Tensor::empty_like(saved_.x);
    kernels::apply_batch_norm(saved_, {}, stored_);
  }
  return stored_;
}

Var::Var(std::shared_ptr<PendingNorm> pending, std::shared_ptr<Gradient> gradient)
    : value_(pending->saved().x), pending_(std::move(pending)), gradient_(std::move(gradient)) {}

const Tensor& Var::pending_value() const { return pending_->stored(); }

ConvInput::ConvInput(const Var& x, const kernels::ConvShape& shape) {
  const std::shared_ptr<PendingNorm>& norm = x.pending();
  if (norm && !norm->stored_ && kernels::takes_pending_norm(shape, norm->saved_.x.dtype(), norm->saved_.x.device())) {
    norm_ = norm;
    tensor_ = norm->saved_.x;
    ++norm->pending_readers_;
  } else {
    tensor_ = x.value();
  }
}

Tensor* ConvInput::gradient_sums(const GradSink& dx) const {
  const bool is_only_reader = norm_ && norm_->pending_readers_ == 1 && !norm_->stored_;
  return is_only_reader && !dx.accumulate ? norm_->gradient_sums_.get() : nullptr;
}

}  // namespace kerf
