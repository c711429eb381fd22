#include "kerf/autograd/pending_norm.h"

#include "kerf/autograd/fusion.h"
#include "kerf/kernels/conv/conv.h"

namespace kerf {
namespace {

Tensor normalized(const kernels::BatchNormSaved& saved) {
  Tensor result = Tensor::empty_like(saved.x);
  kernels::apply_batch_norm(saved, {}, result);
  return result;
}

}  // namespace

// A CPU has memory to spare, and no kernel that normalises as it loads.
bool PendingNorm::is_worthwhile(const kernels::BatchNormArgs& args) {
  return may_fuse() && args.x.device() == Device::cuda && args.activation == Activation::relu && !args.residual;
}

// A wide one is certain to be stored. Doing that now charges a profile's time to the right layer.
PendingNorm::PendingNorm(kernels::BatchNormSaved saved) : saved_(std::move(saved)) {
  if (saved_.x.shape()[-1] > kernels::kMostPendingChannels) stored();
}

const Tensor& PendingNorm::stored() {
  if (!stored_) stored_ = normalized(saved_);
  return stored_;
}

Var::Var(std::shared_ptr<PendingNorm> pending, std::shared_ptr<Gradient> gradient)
    : value_(pending->saved().x), pending_(std::move(pending)), gradient_(std::move(gradient)) {}

const Tensor& Var::pending_value() const { return pending_->stored(); }

KeptValue::KeptValue(const Var& x) {
  if (x.pending()) {
    norm_ = x.pending()->saved();
  } else {
    value_ = x.value();
  }
}

Tensor KeptValue::get() const { return norm_ ? normalized(*norm_) : value_; }

ConvInput::ConvInput(const Var& x, const kernels::ConvShape& shape) : kept_(x) {
  const std::shared_ptr<PendingNorm>& norm = x.pending();
  if (norm && !norm->stored_ && kernels::takes_pending_norm(shape, norm->saved_.x.dtype(), norm->saved_.x.device())) {
    norm_ = norm;
    ++norm->pending_readers_;
  }
}

Tensor* ConvInput::gradient_sums(const GradSink& dx) const {
  const bool is_only_reader = norm_ && norm_->pending_readers_ == 1 && !norm_->stored_;
  return is_only_reader && !dx.accumulate ? norm_->gradient_sums_.get() : nullptr;
}

}  // namespace kerf
