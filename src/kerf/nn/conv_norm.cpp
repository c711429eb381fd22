#include "kerf/autograd/conv_ops.h"
#include "kerf/autograd/fusion.h"
#include "kerf/autograd/map_ops.h"
#include "kerf/base/error.h"
#include "kerf/kernels/conv/conv.h"
#include "kerf/nn/layers.h"

namespace kerf::nn {

Var ConvNorm::operator()(const Var& x, const Var& residual) const {
  if (norm_.can_be_folded()) return run_folded(x.value(), residual.value());
  Tensor moments;
  const Var raw = conv_(x, may_fuse() && norm_.uses_batch_statistics() ? &moments : nullptr);
  return norm_(raw, residual, moments);
}

Var ConvNorm::on_joined(const std::vector<Var>& maps, MapSize size) const {
  if (!may_fuse() || !is_doubling(maps, size)) return (*this)(resize_concat(maps, size, Interpolation::nearest));
  const Var& small = maps.front();
  const Var skip = maps.size() > 1 ? maps.back() : Var();
  if (norm_.can_be_folded()) return run_folded_doubling(small.value(), skip.value());
  return norm_(doubled_conv2d(small, skip, {conv_.weight_->master(), conv_.weight_->var().gradient()}));
}

// The convolution commutes with the resizing, so each level meets its part of the filters while it is still small.
Var ConvNorm::on_pyramid(const std::array<Var, 4>& levels, MapSize size) const {
  if (!may_fuse()) return (*this)(resize_concat({levels.begin(), levels.end()}, size, Interpolation::bilinear));
  const Parameter& weights = *conv_.weight_;
  std::array<Var, 4> terms;
  for (int i = 0, first = 0; i < std::ssize(levels); first += levels[i++].nhwc().c) {
    const Frame part{.size = {1, 1}, .channels = levels[i].nhwc().c, .placement = {.channel = -first}};
    // Filters have the maps' type, but an f32 gradient.
    const Var filters(place(weights.var().value(), part).value(),
                      place({weights.master(), weights.var().gradient()}, part).gradient());
    terms[i] = conv2d(levels[i], filters, {}, {});
  }
  return norm_(resize_sum(terms, size, Interpolation::bilinear));
}

Folded<> ConvNorm::fold(DType dtype) const {
  const kernels::FoldedNorm norm = norm_.folded();
  return {kernels::folded_filters(norm, conv_.weight_->master(), dtype),
          kernels::folded_bias(norm, conv_.bias_ != nullptr ? conv_.bias_->master() : Tensor())};
}

Tensor ConvNorm::run_folded(const Tensor& x, const Tensor& residual) const {
  const Folded<> folded = folded_.get([&] { return fold(x.dtype()); });
  const kernels::ConvShape shape = conv_.options_.shape(x.nhwc(), folded.filters.nhwc());
  require(!residual || residual.nhwc() == shape.output(), "a residual has another shape than its branch");
  Tensor y = Tensor::empty(shape.output(), x.dtype(), x.device());
  kernels::convolve(
      kernels::ConvPass::forward, shape,
      {.x = x, .weights = folded.filters, .y = y, .epilogue = {folded.bias, residual, norm_.activation()}});
  return y;
}

// Whether this is a plain 3x3 convolution of an exactly doubled map and at most one other, of the right size already.
bool ConvNorm::is_doubling(const std::vector<Var>& maps, Size size) const {
  const ConvOptions& options = conv_.options_;
  const Nhwc weights = conv_.weight_->master().nhwc();
  const bool is_plain = weights.size() == Size{3, 3} && options.stride == 1 && options.dilation == 1 &&
                        options.pad == 1 && options.extra_pad == 0 && conv_.bias_ == nullptr;
  const Nhwc small = maps.front().nhwc();
  if (!is_plain || maps.size() > 2 || size != Size{2 * small.h, 2 * small.w}) return false;
  if (maps.size() == 1) return weights.c == small.c;
  return maps.back().nhwc() == Nhwc{small.n, size.height, size.width, weights.c - small.c};
}

Tensor ConvNorm::run_folded_doubling(const Tensor& small, const Tensor& skip) const {
  const Folded<kernels::DoubledFilters> folded = folded_doubling_.get([&] {
    const Folded<> whole = fold(DType::f32);
    return Folded<kernels::DoubledFilters>{kernels::split_filters(whole.filters, small.nhwc().c, small.dtype()),
                                           whole.bias};
  });
  return kernels::convolve_doubled({small, skip, folded.filters},
                                   {.bias = folded.bias, .activation = norm_.activation()});
}

}  // namespace kerf::nn
